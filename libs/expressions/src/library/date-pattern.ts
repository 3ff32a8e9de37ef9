import { Fault, refusal } from '../errors.ts';
import { DAY, offsetText, parseOffset } from './time-zone.ts';
import type { Zone } from './time-zone.ts';

export const MONTHS = 'January February March April May June July August September October November December'.split(
  ' ',
);
export const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');

/** What a value has of a date, a time and a zone. */
export interface Shown {
  wallMs: number;
  hasDate: boolean;
  hasTime: boolean;
  zone: Zone | undefined;
  epochMs: number;
}

type Part = string | { letter: string; count: number };

/** A pattern of `SimpleDateFormat` (`isLegacy`) or of `DateTimeFormatter`, in English. */
export class DatePattern {
  readonly #pattern: string;
  readonly #isLegacy: boolean;
  readonly #parts: Part[];

  constructor(pattern: string, isLegacy: boolean) {
    this.#pattern = pattern;
    this.#isLegacy = isLegacy;
    this.#parts = [...pattern.matchAll(/''|'((?:[^']|'')*)'|([a-zA-Z])\2*|[^]/g)].map(([written, quoted, letter]) => {
      if (written === "'") throw new Fault(`The date pattern '${pattern}' has a quote that is never closed.`);
      if (letter ? !'yYuMdDEaHkhKmsSZXz'.includes(letter) : !isLegacy && /^[[\]]$/.test(written)) {
        throw refusal(
          `'${written}' in the date pattern '${pattern}' is not supported. Put plain text in single quotes.`,
        );
      }
      return letter ? { letter, count: written.length } : (quoted ?? written).replaceAll("''", "'");
    });
  }

  format(shown: Shown): string {
    return this.#parts
      .map((part) => (typeof part === 'string' ? part : this.#field(part.letter, part.count, shown)))
      .join('');
  }

  #field(letter: string, count: number, { wallMs, hasDate, hasTime, zone, epochMs }: Shown): string {
    if ('yYuMdDE'.includes(letter) ? !hasDate : 'ZXz'.includes(letter) ? !zone : !hasTime) {
      throw new Fault(`The value has nothing to show for '${letter}' in the date pattern '${this.#pattern}'.`);
    }
    const date = new Date(wallMs);
    const pad = (value: number) => String(value).padStart(count, '0');
    const year = (value: number) => (count === 2 ? pad(value % 100) : pad(value));
    const named = (name = '') => (count > 3 ? name : name.slice(0, 3));
    const hour = date.getUTCHours();
    const offset = wallMs - epochMs;
    const fields: Record<string, () => string> = {
      y: () => year(date.getUTCFullYear()),
      // The year of the week, which ends on Saturday.
      Y: () => year(new Date(wallMs + (6 - date.getUTCDay()) * DAY).getUTCFullYear()),
      u: () => (this.#isLegacy ? pad(date.getUTCDay() || 7) : year(date.getUTCFullYear())),
      M: () => (count < 3 ? pad(date.getUTCMonth() + 1) : named(MONTHS[date.getUTCMonth()])),
      d: () => pad(date.getUTCDate()),
      D: () => pad(dayOfYear(wallMs)),
      E: () => named(WEEKDAYS[date.getUTCDay()]),
      a: () => (hour < 12 ? 'AM' : 'PM'),
      H: () => pad(hour),
      k: () => pad(hour || 24),
      h: () => pad(hour % 12 || 12),
      K: () => pad(hour % 12),
      m: () => pad(date.getUTCMinutes()),
      s: () => pad(date.getUTCSeconds()),
      S: () =>
        this.#isLegacy
          ? pad(date.getUTCMilliseconds())
          : date.toISOString().slice(-4, -1).padEnd(count, '0').slice(0, count),
      Z: () => offsetText(offset, ''),
      X: () => (offset === 0 ? 'Z' : offsetText(offset, count > 2 ? ':' : '').slice(0, count === 1 ? 3 : 6)),
      z: () => zone?.shortName(epochMs) ?? '',
    };
    return fields[letter]?.() ?? '';
  }

  /** `SimpleDateFormat` rolls 32 January over into February and ignores text at the end. `DateTimeFormatter` does neither. */
  parse(text: string): { wallMs: number; offset: number | undefined; hasDate: boolean; hasTime: boolean } {
    const javaClass = this.#isLegacy ? 'ParseException' : 'DateTimeParseException';
    const misfit = () => new Fault(`'${text}' does not fit the date pattern '${this.#pattern}'.`, javaClass);
    const read = new Map<string, number>();
    let rest = text;
    for (const [index, part] of this.#parts.entries()) {
      const found =
        typeof part === 'string' ? part : this.#shape(part.letter, part.count, this.#parts[index + 1]).exec(rest)?.[0];
      if (found === undefined || !rest.startsWith(found)) throw misfit();
      rest = rest.slice(found.length);
      if (typeof part !== 'string')
        read.set(SAME_FIELD[part.letter] ?? part.letter, this.#valueOf(part.letter, part.count, found));
    }
    const field = (letter: string, fallback = 0) => read.get(letter) ?? fallback;
    const hour = read.get('H') ?? field('h') + field('a');
    const date = new Date(0);
    date.setUTCFullYear(field('y', 1970), field('M', 1) - 1, field('d', field('D', 1)));
    const isOutOfRange =
      date.getUTCMonth() !== field('M', date.getUTCMonth() + 1) - 1 || hour > 23 || field('m') > 59 || field('s') > 59;
    const wallMs = date.setUTCHours(hour, field('m'), field('s'), field('S'));
    if (Number.isNaN(wallMs + field('X')) || (!this.#isLegacy && (rest !== '' || isOutOfRange))) throw misfit();
    const hasDate = read.has('y') && (read.has('D') || (read.has('M') && read.has('d')));
    return { wallMs, offset: read.get('X'), hasDate, hasTime: read.has('H') || (read.has('h') && read.has('a')) };
  }

  #shape(letter: string, count: number, next: Part | undefined): RegExp {
    if (letter === 'Y' || (letter === 'u' && this.#isLegacy))
      throw refusal(`'${letter}' is not supported for reading dates. The year is 'y'.`);
    if ('ZXz'.includes(letter)) return /^(?:(?:GMT|UTC)?[-+]\d\d(?::?\d\d)?|Z|GMT|UTC)/;
    if ('Ea'.includes(letter) || (letter === 'M' && count > 2)) return /^[a-z]+/i;
    const isFixed = typeof next === 'object' && !'ZXzEa'.includes(next.letter);
    return isFixed || (!this.#isLegacy && count > 1) ? new RegExp(`^\\d{${count}}`) : /^\d+/;
  }

  #valueOf(letter: string, count: number, found: string): number {
    const value = Number(found);
    const position = (names: string[]) =>
      names.findIndex((name) => [name, name.slice(0, 3)].some((form) => form.toLowerCase() === found.toLowerCase()));
    if ('ZXz'.includes(letter)) return parseOffset(found) ?? NaN;
    if (letter === 'a') return position(['AM', 'PM']) < 0 ? NaN : position(['AM', 'PM']) * 12;
    if (letter === 'M' && count > 2) return position(MONTHS) + 1 || NaN;
    if (letter === 'h' || letter === 'k') return value === (letter === 'h' ? 12 : 24) ? 0 : value;
    if (letter === 'S' && !this.#isLegacy) return Number(found.padEnd(3, '0').slice(0, 3));
    if (!'yu'.includes(letter) || count > 2 || found.length !== 2) return value;
    return this.#isLegacy && 2000 + value > new Date().getFullYear() + 20 ? 1900 + value : 2000 + value;
  }
}

const SAME_FIELD: Record<string, string> = { u: 'y', k: 'H', K: 'h', Z: 'X', z: 'X' };

export function dayOfYear(wallMs: number): number {
  return (wallMs - new Date(wallMs).setUTCMonth(0, 1)) / DAY + 1;
}

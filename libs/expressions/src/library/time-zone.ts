import { Fault } from '../errors.ts';
import { HostObject } from '../values/value.ts';

export const MINUTE = 60_000;
export const DAY = 86_400_000;

/** A `TimeZone` or `ZoneId`. A wall time is what a clock there shows, counted as if it were UTC. */
export class Zone extends HostObject {
  readonly typeName = 'ZoneId';
  readonly id: string;
  readonly isFixed: boolean;
  /** Milliseconds ahead of UTC at that instant. */
  readonly offsetAt: (epochMs: number) => number;

  constructor(id: string, offset: number | ((epochMs: number) => number)) {
    super();
    this.id = id;
    this.isFixed = typeof offset === 'number';
    this.offsetAt = typeof offset === 'number' ? () => offset : offset;
  }

  /** A wall time that clocks skip or repeat is taken with the offset from before the change. */
  toEpoch(wallMs: number): number {
    const [before, after] = [wallMs - this.offsetAt(wallMs - DAY), wallMs - this.offsetAt(wallMs + DAY)];
    const shows = (epochMs: number) => epochMs + this.offsetAt(epochMs) === wallMs;
    return shows(before) || !shows(after) ? before : after;
  }

  /** Such as CET. Where English has no such name, an offset such as GMT+9. */
  shortName(epochMs: number): string {
    if (this.isFixed) return this.id;
    const names = ['en-US', 'en-GB'].map((locale) => zonePart(zoneFormat(locale, this.toString(), 'short'), epochMs));
    return names.find((name) => !/^GMT./.test(name)) ?? names[0] ?? '';
  }

  override toString(): string {
    return this.id || Intl.DateTimeFormat().resolvedOptions().timeZone;
  }
}

export const UTC = new Zone('Z', 0);
export const SYSTEM_ZONE = new Zone('', (epochMs) => -new Date(epochMs).getTimezoneOffset() * MINUTE);

const zones = new Map<string, Zone>();

export function zoneOf(id: string): Zone {
  const offset = parseOffset(id);
  if (offset !== undefined) return new Zone(id, offset);
  const known = zones.get(id.toLowerCase());
  if (known) return known;
  try {
    const format = zoneFormat('en-US', id, 'longOffset');
    const zone = new Zone(id, (epochMs) => parseOffset(zonePart(format, epochMs)) ?? 0);
    zones.set(id.toLowerCase(), zone);
    return zone;
  } catch {
    throw new Fault(`There is no time zone '${id}'. Use a name such as Europe/Zurich, or UTC.`);
  }
}

const zoneFormat = (locale: string, timeZone: string, timeZoneName: 'short' | 'longOffset') =>
  new Intl.DateTimeFormat(locale, { timeZone, timeZoneName });
const zonePart = (format: Intl.DateTimeFormat, epochMs: number) =>
  format.formatToParts(epochMs).find(({ type }) => type === 'timeZoneName')?.value ?? '';

export function parseOffset(text: string): number | undefined {
  if (/^(Z|UTC|GMT)$/.test(text)) return 0;
  const [, sign, hours, minutes = 0, seconds = 0] =
    /^(?:GMT|UTC)?([-+])(\d\d?)(?::?(\d\d)(?::(\d\d))?)?$/.exec(text) ?? [];
  return sign
    ? Number(`${sign}1`) * ((Number(hours) * 60 + Number(minutes)) * MINUTE + Number(seconds) * 1000)
    : undefined;
}

export function offsetText(offsetMs: number, separator: string): string {
  const [hours, minutes] = new Date(Math.abs(offsetMs)).toISOString().slice(11).split(':');
  return `${offsetMs < 0 ? '-' : '+'}${hours}${separator}${minutes}`;
}

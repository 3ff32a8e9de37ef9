import { Fault } from '../errors.ts';
import { instance, int, long, Methods, optional, parameter, text } from '../values/methods.ts';
import { HostObject } from '../values/value.ts';
import type { Value } from '../values/value.ts';
import { DatePattern, dayOfYear, MONTHS, WEEKDAYS } from './date-pattern.ts';
import type { Shown } from './date-pattern.ts';
import { DAY, MINUTE, offsetText, SYSTEM_ZONE, UTC, Zone } from './time-zone.ts';

export type Kind =
  'Date' | 'Instant' | 'LocalDate' | 'LocalTime' | 'LocalDateTime' | 'ZonedDateTime' | 'OffsetDateTime';

/** Any of Java's dates and times, to the millisecond. The local kinds are kept as if they were in UTC. */
export class Moment extends HostObject implements Shown {
  readonly typeName: Kind;
  readonly epochMs: number;
  readonly zone: Zone | undefined;

  constructor(kind: Kind, epochMs: number, zone = kind === 'Date' ? SYSTEM_ZONE : UTC) {
    super();
    if (!(Math.abs(epochMs) < 8e15)) throw new Fault('The date is out of range.');
    const time = ((epochMs % DAY) + DAY) % DAY;
    this.typeName = kind;
    this.epochMs = kind === 'LocalDate' ? epochMs - time : kind === 'LocalTime' ? time : epochMs;
    this.zone = kind.startsWith('Local') ? undefined : zone;
  }

  static atWall(kind: Kind, wallMs: number, zone: Zone | undefined): Moment {
    const { epochMs } = new Moment('Instant', wallMs);
    return new Moment(kind, zone ? zone.toEpoch(epochMs) : epochMs, zone);
  }

  get wallMs(): number {
    return this.epochMs + (this.zone?.offsetAt(this.epochMs) ?? 0);
  }

  get hasDate(): boolean {
    return this.typeName !== 'LocalTime';
  }

  get hasTime(): boolean {
    return this.typeName !== 'LocalDate';
  }

  override call(name: string, args: Value[]): Value | undefined {
    for (const methods of METHODS_OF[this.typeName]) {
      const result = methods.call(this, name, args);
      if (result !== undefined) return result;
    }
    return undefined;
  }

  override compareTo(other: Value): number | undefined {
    return other instanceof Moment && other.typeName === this.typeName
      ? Math.sign(this.epochMs - other.epochMs)
      : undefined;
  }

  override toString(): string {
    if (this.typeName === 'Date') return new DatePattern('EEE MMM dd HH:mm:ss zzz yyyy', true).format(this);
    const [date = '', fullTime = ''] = new Date(this.wallMs).toISOString().slice(0, -1).split('T');
    if (this.typeName === 'Instant') return `${date}T${fullTime.replace('.000', '')}Z`;
    const time = fullTime.replace(/(:00)?\.000$/, '');
    if (!this.zone) return !this.hasTime ? date : this.hasDate ? `${date}T${time}` : time;
    const offset = this.wallMs === this.epochMs ? 'Z' : offsetText(this.wallMs - this.epochMs, ':');
    const name = this.zone.toString();
    return `${date}T${time}${offset}${this.typeName === 'OffsetDateTime' || name === offset ? '' : `[${name}]`}`;
  }
}

/** A `DateTimeFormatter`. */
export class Formatter extends HostObject {
  readonly typeName = 'DateTimeFormatter';
  /** Without one, it reads ISO 8601. */
  readonly pattern: DatePattern | undefined;
  readonly format: (moment: Moment) => string;

  constructor(format: (moment: Moment) => string, pattern?: DatePattern) {
    super();
    this.format = format;
    this.pattern = pattern;
  }

  override call(name: string, args: Value[]): Value | undefined {
    return FORMATTER_METHODS.call(this, name, args);
  }
}

export const moment = instance(Moment);
export const zone = instance(Zone);

const FORMATTER_METHODS = new Methods<Formatter>((define) => {
  define('format', [moment], (self, value) => self.format(value));
  define('withZone', [zone], ({ format, pattern }, where) =>
    new Formatter((value) => format(value.zone ? new Moment('ZonedDateTime', value.epochMs, where) : value), pattern));
});

const UNITS = {
  Millis: 1,
  Seconds: 1000,
  Minutes: MINUTE,
  Hours: 60 * MINUTE,
  Days: DAY,
  Weeks: 7 * DAY,
  Months: 0,
  Years: 0,
};
export type UnitName = keyof typeof UNITS;
export const UNIT_NAMES = Object.keys(UNITS).filter((name): name is UnitName => name in UNITS);

/** A `ChronoUnit`. */
export class Unit extends HostObject {
  readonly typeName = 'ChronoUnit';
  readonly name: UnitName;

  constructor(name: UnitName) {
    super();
    this.name = name;
  }

  override call(name: string, args: Value[]): Value | undefined {
    return UNIT_METHODS.call(this.name, name, args);
  }
}

const unit = parameter((value) => (value instanceof Unit ? value.name : undefined));

const UNIT_METHODS = new Methods<UnitName>((define) =>
  define('between', [moment, moment], (name, from, to) => {
    const length = UNITS[name];
    if (length)
      return BigInt(Math.trunc((length < DAY ? to.epochMs - from.epochMs : to.wallMs - from.wallMs) / length));
    const [start, end] = [new Date(from.wallMs), new Date(to.wallMs)];
    const withinMonth = (date: Date) =>
      date.getTime() - new Date(date).setUTCDate(1) + (((date.getTime() % DAY) + DAY) % DAY);
    const months = (end.getUTCFullYear() - start.getUTCFullYear()) * 12 + end.getUTCMonth() - start.getUTCMonth();
    const exact = months + (withinMonth(end) - withinMonth(start)) / (32 * DAY);
    return BigInt(Math.trunc(name === 'Years' ? exact / 12 : exact));
  }),
);

const daysInMonth = (wallMs: number) =>
  new Date(new Date(wallMs).setUTCMonth(new Date(wallMs).getUTCMonth() + 1, 0)).getUTCDate();

/** Days and longer units move the calendar, so they keep the time of day when clocks change. */
function add(self: Moment, amount: number, name: UnitName): Moment {
  const length = UNITS[name];
  const isTime = length > 0 && length < DAY;
  if (isTime ? !self.hasTime : !self.hasDate) throw new Fault(`${self.typeName} has no ${name.toLowerCase()}.`);
  if (isTime) return new Moment(self.typeName, self.epochMs + amount * length, self.zone);
  if (length) return Moment.atWall(self.typeName, self.wallMs + amount * length, self.zone);
  const date = new Date(self.wallMs);
  const day = date.getUTCDate();
  const first = date.setUTCMonth(date.getUTCMonth() + amount * (name === 'Years' ? 12 : 1), 1);
  return Moment.atWall(self.typeName, date.setUTCDate(Math.min(day, daysInMonth(first))), self.zone);
}

function truncate(self: Moment, name: UnitName): Moment {
  if (!UNITS[name] || name === 'Weeks') throw new Fault(`A time cannot be truncated to ${name.toLowerCase()}.`);
  return Moment.atWall(self.typeName, Math.floor(self.wallMs / UNITS[name]) * UNITS[name], self.zone);
}

const wall = (self: Moment) => new Date(self.wallMs);
const daysBetween = (self: Moment, earlier: Moment) => Math.floor(self.wallMs / DAY) - Math.floor(earlier.wallMs / DAY);

const LEGACY = new Methods<Moment>((define) => {
  define('getTime', [], (self) => BigInt(self.epochMs));
  define('format', [text, optional(zone)], (self, pattern, where) =>
    new DatePattern(pattern, true).format(new Moment('Date', self.epochMs, where)));
  define('plus', [int], (self, days) => add(self, days, 'Days'));
  define('minus', [int], (self, days) => add(self, -days, 'Days'));
  define('minus', [moment], daysBetween);
  define('before', [moment], (self, other) => self.epochMs < other.epochMs);
  define('after', [moment], (self, other) => self.epochMs > other.epochMs);
  define('clearTime', [], (self) => truncate(self, 'Days'));
});

const MODERN = new Methods<Moment>((define) => {
  define('format', [instance(Formatter)], (self, formatter) => formatter.format(self));
  define('format', [text], (self, pattern) => new DatePattern(pattern, false).format(self));
  for (const [verb, sign] of [
    ['plus', 1],
    ['minus', -1],
  ] as const) {
    for (const name of UNIT_NAMES) define(verb + name, [long], (self, amount) => add(self, sign * amount, name));
    define(verb, [long, optional(unit)], (self, amount, name = self.hasTime ? 'Seconds' : 'Days') =>
      add(self, sign * amount, name),
    );
  }
  define('truncatedTo', [unit], truncate);
  define('isBefore', [moment], (self, other) => self.epochMs < other.epochMs);
  define('isAfter', [moment], (self, other) => self.epochMs > other.epochMs);
  define('isEqual', [moment], (self, other) => self.epochMs === other.epochMs);
});

const CALENDAR = new Methods<Moment>((define) => {
  define('getYear', [], (self) => wall(self).getUTCFullYear());
  define('getMonthValue', [], (self) => wall(self).getUTCMonth() + 1);
  define('getMonth', [], (self) => MONTHS[wall(self).getUTCMonth()]?.toUpperCase() ?? null);
  define('getDayOfMonth', [], (self) => wall(self).getUTCDate());
  define('getDayOfYear', [], (self) => dayOfYear(self.wallMs));
  define('getDayOfWeek', [], (self) => WEEKDAYS[wall(self).getUTCDay()]?.toUpperCase() ?? null);
  define('lengthOfMonth', [], (self) => daysInMonth(self.wallMs));
  define('withDayOfMonth', [int], (self, day) => {
    if (day < 1 || day > daysInMonth(self.wallMs)) throw new Fault(`That month has no day ${day}.`);
    return Moment.atWall(self.typeName, wall(self).setUTCDate(day), self.zone);
  });
});

const CLOCK = new Methods<Moment>((define) => {
  define('getHour', [], (self) => wall(self).getUTCHours());
  define('getMinute', [], (self) => wall(self).getUTCMinutes());
  define('getSecond', [], (self) => wall(self).getUTCSeconds());
});

const LOCAL_PARTS = new Methods<Moment>((define) => {
  for (const kind of ['LocalDate', 'LocalTime', 'LocalDateTime'] as const)
    define(`to${kind}`, [], (self) => new Moment(kind, self.wallMs));
});

const LOCAL = new Methods<Moment>((define) => {
  define('atStartOfDay', [], (self) => new Moment('LocalDateTime', self.wallMs));
  define('atStartOfDay atZone', [zone], (self, where) => Moment.atWall('ZonedDateTime', self.wallMs, where));
  define('toInstant', [zone], (self, where) => new Moment('Instant', where.toEpoch(self.wallMs)));
  define('toEpochSecond', [zone], (self, where) => BigInt(Math.floor(where.toEpoch(self.wallMs) / 1000)));
  define('toEpochDay', [], (self) => BigInt(Math.floor(self.wallMs / DAY)));
  define('minus', [moment], (self, earlier) =>
    BigInt(self.hasTime ? Math.trunc((self.epochMs - earlier.epochMs) / 1000) : daysBetween(self, earlier)));
});

const ON_TIMELINE = new Methods<Moment>((define) => {
  define('toInstant', [], (self) => new Moment('Instant', self.epochMs));
  define('toEpochMilli', [], (self) => BigInt(self.epochMs));
  define('getEpochSecond toEpochSecond', [], (self) => BigInt(Math.floor(self.epochMs / 1000)));
  define('atZone withZoneSameInstant', [zone], (self, where) => new Moment('ZonedDateTime', self.epochMs, where));
});

const METHODS_OF: Record<Kind, Methods<Moment>[]> = {
  Date: [LEGACY, LOCAL_PARTS, ON_TIMELINE],
  Instant: [MODERN, ON_TIMELINE],
  LocalDate: [MODERN, CALENDAR, LOCAL],
  LocalTime: [MODERN, CLOCK],
  LocalDateTime: [MODERN, CALENDAR, CLOCK, LOCAL_PARTS, LOCAL],
  ZonedDateTime: [MODERN, CALENDAR, CLOCK, LOCAL_PARTS, ON_TIMELINE],
  OffsetDateTime: [MODERN, CALENDAR, CLOCK, LOCAL_PARTS, ON_TIMELINE],
};

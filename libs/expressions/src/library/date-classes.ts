import { Fault } from '../errors.ts';
import { instance, int, long, Methods, optional, parameter, text } from '../values/methods.ts';
import type { Define } from '../values/methods.ts';
import type { Value } from '../values/value.ts';
import { DatePattern } from './date-pattern.ts';
import { JavaClass, JavaObject } from './java-class.ts';
import { Formatter, Moment, moment, Unit, UNIT_NAMES, zone } from './moment.ts';
import type { Kind } from './moment.ts';
import { offsetText, SYSTEM_ZONE, UTC, Zone, zoneOf } from './time-zone.ts';

const LOCALES = { US: 'en_US', ENGLISH: 'en' };
const english = optional(parameter((value) => Object.values(LOCALES).find((locale) => locale === value)));

function parseDate(pattern: DatePattern, written: string, where: Zone): Moment {
  const { wallMs, offset } = pattern.parse(written);
  return new Moment('Date', offset === undefined ? where.toEpoch(wallMs) : wallMs - offset);
}

interface DateFormatState {
  pattern: DatePattern;
  zone: Zone;
}

const DATE_FORMAT_METHODS = new Methods<DateFormatState>((define) => {
  define('format', [moment], (self, { epochMs }) => self.pattern.format(new Moment('Date', epochMs, self.zone)));
  define('format', [long], (self, epochMs) => self.pattern.format(new Moment('Date', epochMs, self.zone)));
  define('parse', [text], (self, written) => parseDate(self.pattern, written, self.zone));
  define('setTimeZone', [zone], (self, where) => (self.zone = where) && null);
});

/** The pattern that an ISO 8601 text follows. */
function isoPattern(written: string): DatePattern {
  const [, date, time, seconds, fraction = '', offset] =
    /^(\d+-\d+-\d+)?T?(\d+:\d+)?(:\d+)?(\.\d{1,9})?(.+)?$/.exec(written) ?? [];
  const clock = time ? `HH:mm${seconds ? ':ss' : ''}${fraction.replace(/\d/g, 'S')}${offset ? 'XXX' : ''}` : '';
  return new DatePattern(date && time ? `yyyy-MM-dd'T'${clock}` : clock || 'yyyy-MM-dd', false);
}

function parseModern(kind: Kind, written: string, given?: DatePattern): Moment {
  const { wallMs, offset, hasDate, hasTime } = (given ?? isoPattern(written)).parse(written);
  const where = offset ? new Zone(offsetText(offset, ':'), offset) : UTC;
  const value = Moment.atWall(kind, wallMs, kind.startsWith('Local') ? undefined : where);
  const needs = [value.hasDate, value.hasTime, value.zone !== undefined];
  // A pattern may say more than is needed. An ISO text may not.
  if (
    [hasDate, hasTime, offset !== undefined].some((has, index) => (given ? needs[index] && !has : needs[index] !== has))
  ) {
    throw new Fault(`'${written}' cannot be read as ${kind}.`, 'DateTimeParseException');
  }
  return kind === 'Instant' ? new Moment(kind, value.epochMs) : value;
}

function inZone(kind: Kind, epochMs: number, where: Zone): Moment {
  if (kind.startsWith('Local')) return new Moment(kind, epochMs + where.offsetAt(epochMs));
  return new Moment(kind, epochMs, kind === 'Instant' ? UTC : where);
}

function modernClass(kind: Kind, defineMore?: (define: Define<null>) => void): JavaClass {
  return new JavaClass(`java.time.${kind}`, (define) => {
    define('now', [optional(zone)], (_, where = SYSTEM_ZONE) => inZone(kind, Date.now(), where));
    define('ofInstant', [moment, zone], (_, { epochMs }, where) => inZone(kind, epochMs, where));
    define('parse', [text, optional(instance(Formatter))], (_, written, formatter) =>
      parseModern(kind, written, formatter?.pattern));
    define('parse', [text, text], (_, written, pattern) => parseModern(kind, written, new DatePattern(pattern, false)));
    defineMore?.(define);
  });
}

const OF_FIELDS = { LocalDate: 'y-M-d', LocalTime: 'H-m-s', LocalDateTime: 'y-M-d-H-m-s' };
const ofFields = (kind: keyof typeof OF_FIELDS, fields: number[]) =>
  parseModern(kind, fields.join('-'), new DatePattern(OF_FIELDS[kind], false));

function formatterOf(pattern: string): Formatter {
  const parsed = new DatePattern(pattern, false);
  return new Formatter((value) => parsed.format(value), parsed);
}

function isoFormatters(): Record<string, Value> {
  const iso = (pattern: string) =>
    new Formatter((value) =>
      formatterOf(pattern)
        .format(value)
        .replace(/\.000|(\.\d+?)0*(?!\d)/, '$1'),
    );
  const date = new Formatter((value) => formatterOf('yyyy-MM-dd').format(value));
  const [local, withOffset] = [iso("yyyy-MM-dd'T'HH:mm:ss.SSS"), iso("yyyy-MM-dd'T'HH:mm:ss.SSSXXX")];
  const region = (value: Moment) => /\[.*/.exec(value.toString())?.[0] ?? '';
  return {
    BASIC_ISO_DATE: formatterOf('yyyyMMdd'),
    ISO_LOCAL_DATE: date,
    ISO_DATE: new Formatter((value) => formatterOf(value.zone ? 'yyyy-MM-ddXXX' : 'yyyy-MM-dd').format(value)),
    ISO_LOCAL_TIME: iso('HH:mm:ss.SSS'),
    ISO_LOCAL_DATE_TIME: local,
    ISO_OFFSET_DATE_TIME: withOffset,
    ISO_DATE_TIME: new Formatter((value) => (value.zone ? withOffset : local).format(value) + region(value)),
    ISO_INSTANT: new Formatter((value) => withOffset.format(value) && new Moment('Instant', value.epochMs).toString()),
  };
}

export function dateClasses(): JavaClass[] {
  return [
    new JavaClass('java.util.Date', (define) => {
      define('new', [optional(long)], (_, epochMs = Date.now()) => new Moment('Date', epochMs));
      define('from', [moment], (_, { epochMs }) => new Moment('Date', epochMs));
      define('parse', [text, text, optional(zone)], (_, pattern, written, where = SYSTEM_ZONE) =>
        parseDate(new DatePattern(pattern, true), written, where));
    }),
    new JavaClass('java.text.SimpleDateFormat', (define) =>
      define(
        'new',
        [text, english],
        (_, pattern) =>
          new JavaObject('SimpleDateFormat', DATE_FORMAT_METHODS, {
            pattern: new DatePattern(pattern, true),
            zone: SYSTEM_ZONE,
          }),
      ),
    ),
    new JavaClass('java.util.Locale', () => {}, LOCALES),
    new JavaClass('java.util.TimeZone', (define) => {
      define('getTimeZone', [text], (_, id) => zoneOf(id));
      define('getDefault', [], () => SYSTEM_ZONE);
    }),
    new JavaClass('java.time.ZoneId', (define) => {
      define('of', [text], (_, id) => zoneOf(id));
      define('systemDefault', [], () => SYSTEM_ZONE);
    }),
    new JavaClass('java.time.ZoneOffset', (define) => define('of', [text], (_, id) => zoneOf(id)), { UTC }),
    new JavaClass(
      'java.time.temporal.ChronoUnit',
      () => {},
      Object.fromEntries(UNIT_NAMES.map((name) => [name.toUpperCase(), new Unit(name)])),
    ),
    new JavaClass(
      'java.time.format.DateTimeFormatter',
      (define) => define('ofPattern', [text, english], (_, pattern) => formatterOf(pattern)),
      isoFormatters(),
    ),
    modernClass('Instant', (define) => {
      define('ofEpochMilli', [long], (_, epochMs) => new Moment('Instant', epochMs));
      define('ofEpochSecond', [long], (_, seconds) => new Moment('Instant', seconds * 1000));
    }),
    modernClass('LocalDate', (define) =>
      define('of', [int, int, int], (_, ...fields) => ofFields('LocalDate', fields)),
    ),
    modernClass('LocalTime', (define) =>
      define('of', [int, int, optional(int)], (_, hour, minute, second = 0) =>
        ofFields('LocalTime', [hour, minute, second]),
      ),
    ),
    modernClass('LocalDateTime', (define) =>
      define('of', [int, int, int, int, int, optional(int)], (_, ...fields) =>
        ofFields(
          'LocalDateTime',
          fields.map((field) => field ?? 0),
        ),
      ),
    ),
    modernClass('ZonedDateTime'),
    modernClass('OffsetDateTime'),
  ];
}

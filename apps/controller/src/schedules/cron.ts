import type { AutomationPackage, Schedule } from '@stride/automation-package';
import { formatProblem, throwIfAny } from '@stride/config';
import { describeError, suggest } from '@stride/protocol';
import { Cron } from 'croner';

const [DAY, MONTH, WEEKDAY] = [3, 4, 5];
/** Exclusions can cover any number of moments. Past this many, no next run is named. */
const MAX_EXCLUDED_MOMENTS = 600;
const MONTHS = 'JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC'.split(' ');
/** The lowest value and the number of values, from seconds to months. */
const FIELD_RANGES = [
  [0, 60],
  [0, 60],
  [0, 24],
  [1, 31],
  [1, 12],
];

/** Quartz syntax: seconds first, Sunday is 1, `0/5` is a step, and `?` leaves a day field open. */
function parse(expression: string): Cron {
  const fields = expression.trim().split(/\s+/);
  if (fields.length !== 6 && fields.length !== 7)
    throw new Error('it needs 6 or 7 fields, seconds first, as in 0 0/5 * * * ?');
  const plain = fields.map((field, index) => unwrapRanges(field.toUpperCase().replace('?', '*'), index));
  if (plain[WEEKDAY] === 'L') plain[WEEKDAY] = 'SAT';
  // Further back than 27 days, it could leave the month.
  const daysBeforeLast = Number(/^L-(1?\d|2[0-7])$/.exec(plain[DAY] ?? '')?.[1] ?? NaN);
  if (daysBeforeLast >= 0) plain[DAY] = 'L';
  return new Cron(plain.join(' '), { alternativeWeekdays: true, sloppyRanges: true, dayOffset: -daysBeforeLast || 0 });
}

/** Spells out ranges that run past a field's end, such as the hours `22-2`, which only Quartz reads. */
function unwrapRanges(field: string, index: number): string {
  const [lowest, size] = FIELD_RANGES[index] ?? [];
  if (lowest === undefined || size === undefined) return field;
  const valueOf = (text: string) => (index === MONTH && MONTHS.indexOf(text) + 1) || Number(text);
  return field.replace(/(\w+)-(\w+)(?:\/([1-9]\d*))?/g, (range, start: string, end: string, step = '1') => {
    const [from, to] = [valueOf(start), valueOf(end)];
    if (!(lowest <= to && to < from && from < lowest + size)) return range;
    const length = Math.floor((to + size - from) / Number(step)) + 1;
    return Array.from({ length }, (_, turn) => lowest + ((from - lowest + turn * Number(step)) % size)).join(',');
  });
}

/** The moments of one schedule, in the controller's time zone. */
export class Timetable {
  readonly #cron: Cron;
  readonly #exclusions: Cron[];

  constructor({ cron, cronExclusions }: Schedule) {
    this.#cron = parse(cron);
    this.#exclusions = cronExclusions.map(parse);
  }

  nextAfter(timeMs: number): number {
    return this.#cron.nextRun(new Date(timeMs))?.getTime() ?? Infinity;
  }

  /** The next moment that is not excluded. */
  nextRunAfter(timeMs: number): number {
    let atMs = this.nextAfter(timeMs);
    for (let turn = 0; turn < MAX_EXCLUDED_MOMENTS && atMs < Infinity; turn++, atMs = this.nextAfter(atMs))
      if (!this.isExcluded(atMs)) return atMs;
    return Infinity;
  }

  isExcluded(timeMs: number): boolean {
    return this.#exclusions.some((exclusion) => exclusion.nextRun(new Date(timeMs - 1000))?.getTime() === timeMs);
  }
}

/** Throws if a schedule is wrong, and returns a warning for each that has no moment left. */
export function checkSchedules({ schedules, plans }: AutomationPackage): string[] {
  const names = plans.map(({ name }) => name);
  const problemsOf = ({ cron, cronExclusions, planName, assertionPlanName }: Schedule) => [
    ...[cron, ...cronExclusions].flatMap((expression) => {
      try {
        parse(expression).nextRun();
        return [];
      } catch (error) {
        return `'${expression}' is no cron expression: ${describeError(error).replace(/^Cron\w+: |\.$/g, '')}.`;
      }
    }),
    ...(names.includes(planName)
      ? []
      : [`The package has no plan '${planName}'. ${suggest(planName, names, 'plans')}`]),
    ...(assertionPlanName === undefined ? [] : ["'assertionPlanName' is not supported."]),
  ];
  throwIfAny(
    schedules.flatMap((schedule) => problemsOf(schedule).map((message) => ({ ...schedule.position, message }))),
  );
  return schedules
    .filter((schedule) => schedule.active && new Timetable(schedule).nextAfter(Date.now()) === Infinity)
    .map(({ position, name }) => formatProblem({ ...position, message: `The schedule '${name}' will never fire.` }));
}

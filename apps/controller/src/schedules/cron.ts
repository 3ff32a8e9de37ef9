import type { AutomationPackage, Schedule } from '@stride/automation-package';
import { throwIfAny } from '@stride/config';
import { describeError, suggest } from '@stride/protocol';
import { Cron } from 'croner';

/** Quartz syntax: seconds first, Sunday is 1, `0/5` is a step, and `?` leaves a day field open. */
function parse(expression: string): Cron {
  const fields = expression.trim().split(/\s+/);
  if (fields.length !== 6 && fields.length !== 7)
    throw new Error('it needs 6 or 7 fields, seconds first, as in 0 0/5 * * * ?');
  return new Cron(fields.join(' ').replaceAll('?', '*'), { alternativeWeekdays: true, sloppyRanges: true });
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

  isExcluded(timeMs: number): boolean {
    return this.#exclusions.some((exclusion) => exclusion.match(new Date(timeMs)));
  }
}

/** Throws if a schedule could never run. */
export function checkSchedules({ schedules, plans }: AutomationPackage): void {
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
}

import { isObject, MEASURE_STATUSES } from '@stride/protocol';
import type { Measure } from '@stride/protocol';

/** Keywords may be JavaScript, so nothing here trusts the declared types. */
export interface LooseResult {
  begin?: unknown;
  status?: unknown;
  data?: unknown;
}

export function makeMeasure(name: unknown, duration: unknown, { begin, status, data }: LooseResult = {}): Measure {
  if (typeof name !== 'string' && typeof name !== 'number') throw new TypeError('A measure needs a name.');
  const known = MEASURE_STATUSES.find((candidate) => candidate === (status ?? 'PASSED'));
  if (!known) {
    throw new TypeError(`Invalid measure status: ${JSON.stringify(status)}. Use ${MEASURE_STATUSES.join(', ')}.`);
  }
  const measure: Measure = { name: String(name), duration: milliseconds(duration, 'duration'), status: known };
  if (begin !== undefined && begin !== null) measure.begin = milliseconds(begin, 'begin');
  if (isObject(data) && !('toJSON' in data)) measure.data = data;
  else if (data !== undefined && data !== null)
    throw new TypeError(`The data of measure '${name}' must be a plain object.`);
  return measure;
}

function milliseconds(value: unknown, field: string): number {
  const number = Number(value);
  if (Math.abs(number) <= Number.MAX_SAFE_INTEGER) return number;
  throw new TypeError(`The ${field} of a measure must be a number of milliseconds, not ${String(value)}.`);
}

/** Measures that have been started and not yet stopped. They nest. */
export class MeasureStack {
  readonly #open: Measure[] = [];

  start(name: unknown, begin: unknown = Date.now()): void {
    this.#open.push(makeMeasure(name, 0, { begin }));
  }

  /** Ends the innermost, if one is open. */
  stop(result?: LooseResult): Measure | undefined {
    const open = this.#open.at(-1);
    if (!open) return undefined;
    const measure = makeMeasure(open.name, Date.now() - (open.begin ?? 0), { ...result, begin: open.begin });
    this.#open.pop();
    return measure;
  }
}

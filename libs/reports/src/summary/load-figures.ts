import { isFailure } from '@stride/plan-engine';
import type { Measurement } from '@stride/plan-engine';
import { weightOf } from '@stride/protocol';
import type { MeasurementSummary, PlanReport, Series } from '../plan-report.ts';
import { Histogram } from './histogram.ts';
import { clip, round } from './text.ts';

type Slots = (Histogram | undefined)[];

interface Figures {
  name: string;
  type: Measurement['type'];
  total: Histogram;
  firstBeginMs: number;
  lastEndMs: number;
  slots: Slots | undefined;
}

/** For each type. Names beyond them, such as URLs with an id, share one row. */
const MAX_NAMES = 200;
const OTHER_NAMES = '(other names)';
const MAX_NAME_LENGTH = 200;
const MAX_SERIES = 30;
const FIRST_SLOT_MS = 250;
/** Slots of under a second make paced load look jagged, so only the shortest runs keep them. */
const maxSlots = (slotMs: number) => (slotMs < 1000 ? 40 : 200);

/** The measurements of one plan, in total and over time. When the slots run out, each two become one. */
export class LoadFigures {
  readonly #startedAtMs: number;
  readonly #byName: Record<Measurement['type'], Map<string, Figures>> = {
    keyword: new Map(),
    custom: new Map(),
    testcase: new Map(),
  };
  readonly #rows: Figures[] = [];
  #calls: Slots = [];
  #users: number[] = [];
  #usersNow = 0;
  #isLoad = false;
  #slotMs = FIRST_SLOT_MS;

  constructor(startedAtMs: number) {
    this.#startedAtMs = startedAtMs;
  }

  add({ name, type, beginMs, durationMs, status, data }: Measurement): void {
    const figures = this.#byName[type].get(name) ?? this.#newFigures(name, type);
    const ms = durationMs > 0 ? Math.min(durationMs, Number.MAX_SAFE_INTEGER) : 0;
    const isError = isFailure(status);
    // A keyword chooses the times of its own measures, by a clock that is not ours.
    const nowMs = Date.now() - this.#startedAtMs;
    const claimedEndMs = beginMs + ms - this.#startedAtMs;
    const endMs = claimedEndMs >= 0 && claimedEndMs < nowMs ? claimedEndMs : nowMs;
    const weight = weightOf(data);
    figures.total.add(ms, isError, weight);
    figures.firstBeginMs = Math.min(figures.firstBeginMs, Math.max(0, endMs - ms));
    figures.lastEndMs = Math.max(figures.lastEndMs, endMs);
    const slot = this.#slotAt(endMs);
    if (figures.slots) (figures.slots[slot] ??= new Histogram()).add(ms, isError, weight);
    if (type === 'keyword') (this.#calls[slot] ??= new Histogram()).add(ms, isError);
  }

  changeUsers(change: 1 | -1): void {
    this.#isLoad = true;
    const slot = this.#slotAt(Date.now() - this.#startedAtMs);
    this.#fillUsers(slot);
    this.#usersNow += change;
    this.#users[slot] = Math.max(this.#users[slot] ?? 0, this.#usersNow);
  }

  report(durationMs: number): Pick<PlanReport, 'measurements' | 'timeline'> {
    if (!this.#isLoad) return { measurements: this.#rows.map(summaryOf) };
    const last = this.#slotAt(durationMs);
    this.#fillUsers(last);
    // A sliver of a slot at the end would give a wild rate, so it joins the one before.
    const length = Math.max(1, Math.round(durationMs / this.#slotMs));
    return {
      measurements: this.#rows.map((row) => ({ ...summaryOf(row), series: row.slots && seriesOf(row.slots, length) })),
      timeline: {
        slotMs: this.#slotMs,
        users: [...this.#users.slice(0, length - 1), Math.max(...this.#users.slice(length - 1))],
        calls: seriesOf(this.#calls, length),
      },
    };
  }

  #newFigures(fullName: string, type: Measurement['type']): Figures {
    const known = this.#byName[type];
    const isListed = known.size < MAX_NAMES;
    const name = isListed ? fullName : OTHER_NAMES;
    let figures = known.get(name);
    if (figures) return figures;
    const slots = this.#rows.length < MAX_SERIES ? [] : undefined;
    figures = {
      name: clip(name, MAX_NAME_LENGTH),
      type,
      total: new Histogram(),
      firstBeginMs: Infinity,
      lastEndMs: 0,
      slots,
    };
    known.set(name, figures);
    this.#rows.push(figures);
    return figures;
  }

  #slotAt(ms: number): number {
    while (ms >= this.#slotMs * maxSlots(this.#slotMs)) {
      this.#slotMs *= 2;
      this.#calls = halved(this.#calls, merged);
      for (const row of this.#rows) row.slots &&= halved(row.slots, merged);
      this.#users = halved(this.#users, (pair) => Math.max(...pair));
    }
    return Math.max(0, Math.floor(ms / this.#slotMs));
  }

  #fillUsers(slot: number): void {
    while (this.#users.length <= slot) this.#users.push(this.#usersNow);
  }
}

function halved<Value>(values: Value[], join: (pair: Value[]) => Value): Value[] {
  return Array.from({ length: Math.ceil(values.length / 2) }, (_, at) => join(values.slice(2 * at, 2 * at + 2)));
}

function merged(slots: Slots): Histogram | undefined {
  return slots.reduce((sum, slot) => (slot ? (sum ?? new Histogram()).merge(slot) : sum), undefined);
}

function summaryOf({ name, type, total, firstBeginMs, lastEndMs }: Figures): MeasurementSummary {
  const { count, errors } = total;
  const spanMs = lastEndMs - firstBeginMs;
  return {
    name,
    type,
    count,
    errors,
    perSecond: count > 1 && spanMs > 0 ? Number(((1000 * count) / spanMs).toPrecision(4)) : undefined,
    minMs: round(total.minMs),
    meanMs: round(total.sumMs / count),
    p50Ms: round(total.percentile(50)),
    p90Ms: round(total.percentile(90)),
    p95Ms: round(total.percentile(95)),
    p99Ms: round(total.percentile(99)),
    maxMs: round(total.maxMs),
  };
}

function seriesOf(all: Slots, length: number): Series {
  const slots = Array.from({ length }, (_, at) => (at < length - 1 ? all[at] : merged(all.slice(at))));
  const percentiles = (percent: number) => slots.map((slot) => (slot ? round(slot.percentile(percent)) : null));
  return {
    count: slots.map((slot) => slot?.count ?? 0),
    errors: slots.map((slot) => slot?.errors ?? 0),
    p50Ms: percentiles(50),
    p95Ms: percentiles(95),
    p99Ms: percentiles(99),
  };
}

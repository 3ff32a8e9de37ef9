import { isObject } from '@stride/protocol';
import { Counts } from '../counts.ts';
import { Samples } from '../samples.ts';

const REQUESTS = ['http_req_duration', 'grpc_req_duration'];
/** Points that are not worth parsing. They are most of the output. */
const UNUSED_POINT =
  /^\{"metric":"(http_req(s|_blocked|_connecting|_tls_handshaking|_sending|_waiting|_receiving)|data_(sent|received)|iteration_duration|vus(_max)?)","type":"Point"/;

/** Reads what k6 writes: its samples as JSON lines among the text of its summary, and its log as JSON lines. */
export class K6Output {
  readonly samples = new Samples();
  readonly failedChecks = new Counts();
  readonly failedRequests = new Counts();
  /** Failed checks and requests that a threshold of the script judges, in the place of the two above. */
  readonly leftToThresholds = new Counts();
  readonly scriptErrors = new Counts();
  readonly checks = { passed: 0, failed: 0 };
  iterations = 0;
  /** The last that k6 itself logged, which says why it gave up. */
  lastError: string | undefined;
  readonly #print: (text: string) => void;
  /** The metrics whose values are times. */
  readonly #times = new Set<string>();
  /** By metric, the tags of each part of it that has a threshold. */
  readonly #judged = new Map<string, Record<string, unknown>[]>();

  constructor(print: (text: string) => void) {
    this.#print = print;
  }

  readResult(line: string): void {
    if (UNUSED_POINT.test(line)) return;
    const { type, metric, data } = parseObject(line);
    if (typeof metric !== 'string' || !isObject(data)) return this.#print(`${line}\n`);
    if (type === 'Metric') this.#readMetric(metric, data);
    if (type === 'Point') this.#readPoint(metric, Number(data.value), String(data.time), data.tags);
  }

  readLog(line: string): void {
    const { level, msg, source, scenario, error } = parseObject(line);
    if (typeof level !== 'string' || typeof msg !== 'string') return this.#print(`${line}\n`);
    const message = msg.trimEnd() + (typeof error === 'string' ? `: ${error}` : '');
    this.#print(`${level.toUpperCase()} ${message}\n`);
    if (level !== 'error' || source === 'console') return;
    // The whole message, since a protected value is only recognised whole. Its stack is in the log.
    if (scenario !== undefined) this.scriptErrors.add(withoutStack(message));
    else this.lastError = withoutStack(message);
  }

  #readMetric(metric: string, { type, contains, thresholds, submetrics }: Record<string, unknown>): void {
    if (type === 'trend' && contains === 'time') this.#times.add(metric);
    // Of the metrics that can fail a call, k6 makes parts only for thresholds.
    const parts = (Array.isArray(submetrics) ? submetrics : []).map((part) => part?.tags).filter(isObject);
    this.#judged.set(metric, Array.isArray(thresholds) && thresholds.length > 0 ? [{}] : parts);
  }

  #readPoint(metric: string, value: number, time: string, tags: unknown): void {
    const tag = (name: string) => (isObject(tags) && typeof tags[name] === 'string' ? tags[name] : undefined);
    const fail = (counts: Counts, name: string) => {
      const isJudged = this.#judged
        .get(metric)
        ?.some((part) => Object.keys(part).every((key) => tag(key) === part[key]));
      (isJudged ? this.leftToThresholds : counts).add(name);
    };
    if (metric === 'iterations') {
      this.iterations += value;
    } else if (metric === 'checks') {
      this.checks[value === 0 ? 'failed' : 'passed']++;
      if (value === 0) fail(this.failedChecks, tag('check') ?? 'unnamed');
    } else if (metric === 'http_req_failed') {
      const status = tag('status') === '0' ? (tag('error') ?? 'no response') : tag('status');
      if (value !== 0) fail(this.failedRequests, [tag('name') ?? 'unnamed', status].filter(Boolean).join(' with '));
    } else if (this.#times.has(metric)) {
      const timing = { beginMs: Date.parse(time) - value, durationMs: value };
      if (REQUESTS.includes(metric)) {
        this.samples.add({
          label: tag('name') ?? metric,
          ...timing,
          errorCount: Number(tag('expected_response') === 'false'),
          url: tag('url'),
          httpMethod: tag('method'),
          responseCode: tag('status'),
        });
      } else {
        const group = metric === 'group_duration' ? tag('group')?.replace(/^::/, '') : undefined;
        this.samples.add({ label: group ?? metric, ...timing, errorCount: 0 });
      }
    }
  }
}

function parseObject(line: string): Record<string, unknown> {
  try {
    const value: unknown = line.startsWith('{') ? JSON.parse(line) : undefined;
    return isObject(value) ? value : {};
  } catch {
    return {};
  }
}

function withoutStack(message: string): string {
  return message.split('\n\tat ', 1)[0] ?? message;
}

import { STATUSES } from '@stride/plan-engine';
import type { Status } from '@stride/plan-engine';
import { every } from '@stride/system';
import { count, formatDuration } from '../numbers.ts';
import type { FailureSample, PlanProgress, PlanReport } from '../plan-report.ts';
import { formatFailure } from './failure-details.ts';
import { paintStatus } from './format.ts';
import { formatMeasurements, formatMetrics } from './measurement-table.ts';
import { formatPlanTree } from './plan-tree.ts';
import { oneLine } from './terminal.ts';
import type { Terminal } from './terminal.ts';

const REDRAW_MS = 100;
/** A log gets a line now and then, so that a long plan does not look hung. */
const LOG_PROGRESS_MS = 15_000;
const MAX_FAILURES = 100;
const MAX_FAILURES_PER_NODE = 3;
const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';

/** Shows a run, local or remote: progress while a plan runs, each result as it ends, and a closing line. */
export class TerminalReporter {
  /** What the run is waiting for besides keywords, such as an install. */
  activity: string | undefined;
  readonly #terminal: Terminal;
  readonly #planCount: number;
  readonly #results: { name: string; status: Status }[] = [];
  readonly #startMs = performance.now();
  #stopProgress: (() => void) | undefined;

  constructor(terminal: Terminal, planCount: number) {
    this.#terminal = terminal;
    this.#planCount = planCount;
  }

  /** `link` is where a controller shows the execution. */
  startPlan(name: string, progress: () => PlanProgress | undefined, link?: string): void {
    const terminal = this.#terminal;
    const title = `[${this.#results.length + 1}/${this.#planCount}] ${oneLine(name)}`;
    const startMs = performance.now();
    let frame = 0;
    const showProgress = () => {
      const text = `${title}: ${this.#describe(progress(), performance.now() - startMs)}`;
      if (terminal.isLive) terminal.status(`${SPINNER[frame++ % SPINNER.length]} ${text}`);
      else terminal.print(`Running ${text}`);
    };
    if (link || !terminal.isLive)
      terminal.print(`Running ${title}${link ? terminal.colors.dim(` at ${oneLine(link, 2_000)}`) : ''}`);
    if (terminal.isLive) showProgress();
    this.#stopProgress = every(terminal.isLive ? REDRAW_MS : LOG_PROGRESS_MS, showProgress);
  }

  endPlan(report: PlanReport): void {
    const { status, durationMs, calls, root, warnings, measurements, metrics, timeline } = report;
    const { failures, unlistedFailures } = shortlist(report);
    const terminal = this.#terminal;
    const { colors } = terminal;
    this.#stopProgress?.();
    this.#results.push({ name: root.label, status });
    for (const warning of warnings) terminal.warn(warning);
    const figures = colors.dim(
      `(${calls === undefined ? '' : `${count(calls, 'call')}, `}${formatDuration(durationMs)})`,
    );
    const lines = [
      `${colors.bold(paintStatus(status, colors))} ${colors.bold(oneLine(root.label))} ${figures}`,
      ...formatPlanTree(root, colors),
      ...failures.flatMap((failure) => ['', ...formatFailure(failure, colors)]),
      ...(unlistedFailures > 0 ? ['', `  ... and ${count(unlistedFailures, 'more failure')}.`] : []),
      ...(timeline && measurements.length > 0 ? ['', ...formatMeasurements(measurements, colors)] : []),
      ...(metrics ? ['', ...formatMetrics(metrics, colors)] : []),
      ...(status === 'SKIPPED' || status === 'NORUN' ? ['', '  Nothing in this plan ran.'] : []),
    ];
    terminal.print(lines.join('\n'), '');
  }

  finish(): void {
    const { colors } = this.#terminal;
    const parts = STATUSES.flatMap((status) => {
      const number = this.#results.filter((result) => result.status === status).length;
      return number > 0 ? paintStatus(status, colors, `${number} ${status}`) : [];
    });
    const notStarted = this.#planCount - this.#results.length;
    if (notStarted > 0) parts.push(colors.yellow(`${notStarted} not started`));
    const reminders = this.#planCount > 1 ? this.#results.filter(({ status }) => status !== 'PASSED') : [];
    this.#terminal.print(
      `${colors.bold(count(this.#planCount, 'plan'))}: ${parts.join(', ')} ${colors.dim(`(${formatDuration(performance.now() - this.#startMs)})`)}`,
      ...reminders.map(({ name, status }) => `  ${paintStatus(status, colors)} ${oneLine(name)}`),
    );
  }

  #describe(progress: PlanProgress | undefined, elapsedMs: number): string {
    const elapsed = `${Math.floor(elapsedMs / 1000)} s`;
    if (!progress) return elapsed;
    const { calls, failures, running, warnings } = progress;
    for (const warning of warnings) this.#terminal.warn(warning);
    const doing = this.activity ?? oneLine(running.join(', '));
    return [elapsed, count(calls, 'call'), failures > 0 && count(failures, 'failure'), doing]
      .filter(Boolean)
      .join(', ');
  }
}

/** A report has more failures than anyone would scroll through. */
function shortlist(report: PlanReport): Pick<PlanReport, 'failures' | 'unlistedFailures'> {
  const failures: FailureSample[] = [];
  let { unlistedFailures } = report;
  for (const failure of report.failures) {
    const ofNode = failures.filter(({ nodeId }) => nodeId === failure.nodeId).length;
    const isOfPlan = failure.at === undefined;
    if (isOfPlan || (failures.length < MAX_FAILURES && ofNode < MAX_FAILURES_PER_NODE)) failures.push(failure);
    else unlistedFailures += failure.count;
  }
  return { failures, unlistedFailures };
}

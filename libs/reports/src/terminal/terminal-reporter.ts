import type { PlanNode } from '@stride/automation-package';
import { STATUSES } from '@stride/plan-engine';
import type { PlanEvent, Status } from '@stride/plan-engine';
import { every } from '@stride/system';
import { PlanSummary } from '../plan-summary.ts';
import { formatFailure } from './failure-details.ts';
import { count, formatDuration, paintStatus } from './format.ts';
import { formatPlanTree } from './plan-tree.ts';
import { oneLine } from './terminal.ts';
import type { Terminal } from './terminal.ts';

const REDRAW_MS = 100;
/** A log gets a line now and then, so that a long plan does not look hung. */
const LOG_PROGRESS_MS = 15_000;
const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';

export interface PlanReporter {
  add(event: PlanEvent): void;
  /** `error` is what went wrong outside the plan's own steps. */
  end(status: Status, error?: string): void;
}

/** Shows a run: progress while a plan runs, each result as it ends, and a closing line. */
export class TerminalReporter {
  /** What the run is waiting for besides keywords, such as an install. */
  activity: string | undefined;
  readonly #terminal: Terminal;
  readonly #planCount: number;
  readonly #results: { name: string; status: Status }[] = [];
  readonly #startMs = performance.now();

  constructor(terminal: Terminal, planCount: number) {
    this.#terminal = terminal;
    this.#planCount = planCount;
  }

  startPlan(root: PlanNode): PlanReporter {
    const terminal = this.#terminal;
    const summary = new PlanSummary(root, (message) => terminal.warn(message));
    const title = `[${this.#results.length + 1}/${this.#planCount}] ${oneLine(root.name)}`;
    const startMs = performance.now();
    let frame = 0;
    const showProgress = () => {
      const text = `${title}: ${this.#progress(summary, performance.now() - startMs)}`;
      if (terminal.isLive) terminal.status(`${SPINNER[frame++ % SPINNER.length]} ${text}`);
      else terminal.print(`Running ${text}`);
    };
    if (terminal.isLive) showProgress();
    else terminal.print(`Running ${title}`);
    const stopProgress = every(terminal.isLive ? REDRAW_MS : LOG_PROGRESS_MS, showProgress);
    return {
      add: (event) => summary.add(event),
      end: (status, error) => {
        stopProgress();
        if (error) {
          summary.failures.push({
            node: root,
            status: 'TECHNICAL_ERROR',
            place: [root.name],
            message: error,
            call: undefined,
            count: 1,
          });
        }
        this.#results.push({ name: root.name, status });
        this.#printResult(summary, status, performance.now() - startMs);
      },
    };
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

  #progress({ calls, failureCount, runningCalls }: PlanSummary, elapsedMs: number): string {
    const doing = this.activity ?? oneLine([...new Set(runningCalls)].join(', '));
    const parts = [
      `${Math.floor(elapsedMs / 1000)} s`,
      count(calls, 'call'),
      failureCount > 0 && count(failureCount, 'failure'),
      doing,
    ];
    return parts.filter(Boolean).join(', ');
  }

  #printResult(summary: PlanSummary, status: Status, durationMs: number): void {
    const { colors } = this.#terminal;
    const { root, calls, failures, unlistedFailures } = summary;
    const figures = colors.dim(`(${count(calls, 'call')}, ${formatDuration(durationMs)})`);
    const lines = [
      `${colors.bold(paintStatus(status, colors))} ${colors.bold(oneLine(root.name))} ${figures}`,
      ...formatPlanTree(summary, colors),
      ...failures.flatMap((failure) => ['', ...formatFailure(failure, colors)]),
      ...(unlistedFailures > 0 ? ['', `  ... and ${count(unlistedFailures, 'more failure')}.`] : []),
      ...(status === 'SKIPPED' || status === 'NORUN'
        ? ['', '  Nothing in this plan ran, so it does not count as passed.']
        : []),
    ];
    this.#terminal.print(lines.join('\n'), '');
  }
}

import type { ExecutionProgress } from '@stride/controller';
import { STATUSES } from '@stride/plan-engine';
import { errorCode } from '@stride/protocol';
import { loadReportFiles, reportOfError } from '@stride/reports';
import type { AggregatedView, PlanProgress, PlanReport } from '@stride/reports';
import { pause } from '@stride/system';
import type { ControllerClient } from './controller-client.ts';

/** An execution as Step's API describes it. */
interface Described {
  description?: string;
  status: string;
  result?: string | null;
  startTime?: number;
  endTime?: number;
  importResult?: { successful: boolean; errors?: string[] | null } | null;
  lifecycleErrors?: { msg: string }[] | null;
}

const POLL_MS = 1_000;

/** One execution on a controller. */
export class RemoteExecution {
  readonly id: string;
  progress: PlanProgress | undefined;
  /** Known once it has ended. */
  isOnStep = false;
  readonly #controller: ControllerClient;
  readonly #path: string;

  constructor(controller: ControllerClient, id: string) {
    this.id = id;
    this.#controller = controller;
    this.#path = `/rest/executions/${encodeURIComponent(id)}`;
  }

  async name(): Promise<string> {
    return (await this.#describe()).description ?? this.id;
  }

  async hasEnded(): Promise<boolean> {
    const { status }: Described = await this.#controller.send('GET', this.#path);
    return status === 'ENDED';
  }

  async stop(isForced: boolean): Promise<void> {
    await this.#controller.send('GET', `${this.#path}/${isForced ? 'force-stop' : 'stop'}`);
  }

  /** Undefined if it is still running at the deadline. */
  async end(deadlineMs: number): Promise<PlanReport | undefined> {
    try {
      do {
        const { progress, report }: ExecutionProgress = await this.#controller.ask(`${this.#path}/progress`);
        if (report) return report;
        this.progress = progress;
      } while (Date.now() < deadlineMs);
      return undefined;
    } catch (error) {
      // Step's controller has no such route.
      if (errorCode(error) === 'NOT_FOUND') return this.#endOnStep(deadlineMs);
      throw error;
    }
  }

  /** Its report if it has ended after all, and else one that says it has not. */
  async reportOfTimeout(timeoutS: number): Promise<PlanReport> {
    const { description: name = this.id, startTime: startedAtMs = Date.now(), status } = await this.#describe();
    const report = status === 'ENDED' ? await this.end(0) : undefined;
    return (
      report ?? reportOfError({ id: this.id, name, startedAtMs }, `The execution had not ended after ${timeoutS} s.`)
    );
  }

  async #endOnStep(deadlineMs: number): Promise<PlanReport | undefined> {
    this.isOnStep = true;
    let execution = await this.#describe();
    for (; execution.status !== 'ENDED'; execution = await this.#describe()) {
      if (Date.now() >= deadlineMs) return undefined;
      await pause(POLL_MS);
    }
    const {
      description: name = this.id,
      result,
      startTime = 0,
      endTime = startTime,
      importResult,
      lifecycleErrors,
    } = execution;
    const known = importResult?.successful === false ? undefined : STATUSES.find((status) => status === result);
    const status = known ?? 'TECHNICAL_ERROR';
    const nodes: { error?: { msg: string } }[] =
      known === 'PASSED' ? [] : await this.#controller.ask(`${this.#path}/reportnodes-with-errors?skip=0&limit=10`);
    const messages = [
      ...(importResult?.errors ?? []),
      ...[...(lifecycleErrors ?? []), ...nodes.map(({ error }) => error)].flatMap((error) => error?.msg ?? []),
      ...(known ? [] : [`The execution ended as ${result}.`]),
    ];
    const failures = messages.map((message) => ({ status, nodeId: 0, place: [name], message, count: 1 }));
    const report = reportOfError({ id: this.id, name, startedAtMs: startTime }, '');
    // A plan that never started has no tree.
    const answer: { aggregatedReportView?: AggregatedView } | undefined = await this.#controller
      .ask(`${this.#path}/report/aggregated`)
      .catch(() => undefined);
    const view = answer?.aggregatedReportView;
    const root = view ? { ...(await loadReportFiles()).fromAggregatedView(view), name, label: name } : report.root;
    return { ...report, status, durationMs: endTime - startTime, root, failures };
  }

  #describe(): Promise<Described> {
    return this.#controller.ask(this.#path);
  }
}

import { InstallError } from '@stride/keyword-project';
import { describeError, EXECUTION_ID, PROJECT_ID, PROJECT_VERSION, StrideError } from '@stride/protocol';
import type { FileVersion } from '@stride/protocol';
import type { Seat } from '../workers/seat.ts';
import type { WorkerPool } from '../workers/worker-pool.ts';
import type { RunningCall } from './running-call.ts';

interface Arrival {
  seat: Promise<Seat>;
  progress: { activity: string };
}

/** The calls between a reserve and a release, or one call without a reservation. It has a seat for each project. */
export class Session {
  readonly #workers: WorkerPool;
  readonly #isReserved: boolean;
  readonly #seats = new Map<string, Seat>();
  readonly #arrivals = new Map<string, Arrival>();
  /** By project, why the state of earlier calls is gone. */
  readonly #losses = new Map<string, string>();
  #isClosed = false;

  constructor(workers: WorkerPool, { isReserved }: { isReserved: boolean }) {
    this.#workers = workers;
    this.#isReserved = isReserved;
  }

  /** Answers the call, and resolves when the session is fit for the next one. */
  async run(call: RunningCall): Promise<void> {
    const project = projectOf(call);
    if (!project) return;
    const key = JSON.stringify([project.fileId, project.version]);
    const seat = this.#seats.get(key) ?? (await this.#awaitSeat(key, project, call));
    if (!seat || call.isAnswered) return;

    if (seat.endReason !== undefined && seat.wasUsed) {
      // No call has reported this yet, so going on would hide a failure.
      call.output = seat.lastOutput;
      call.fail(`The session's state was lost: its keyword process ${seat.endReason} between two calls.`);
      return this.#giveUp(key, seat, `its keyword process ${seat.endReason}`);
    }
    if (!seat.wasUsed) {
      const loss = this.#losses.get(key);
      if (loss) call.warnings.push(`The session's state was lost, and starts empty: ${loss}.`);
      call.warnings.push(...seat.project.warnings);
      if (call.isSwitchedOn('debug')) call.installLog = seat.project.installLog;
    }

    const running = call.start((message) => seat.call(message, { closeAfter: !this.#isReserved }), seat);
    const outcome = await Promise.race([running.outcome, call.stopped]);
    if (outcome.kind === 'returned') return call.answer(outcome);
    if (outcome.kind === 'worker-ended') {
      call.fail(`Error while calling forked agent: the keyword process ${outcome.reason}.`);
      return this.#giveUp(key, seat, `its keyword process ${outcome.reason} during '${call.message.keyword}'`);
    }
    if (await seat.stopKeyword(running, outcome)) return;
    this.#forget(key, `'${call.message.keyword}' had to be killed (${outcome.reason.replace(/\.$/, '')})`);
  }

  /** Resolves to what went wrong, if anything did. */
  async close(): Promise<string | undefined> {
    this.#isClosed = true;
    const errors = await Promise.all([...this.#seats.values()].map((seat) => seat.leave()));
    return errors.filter(Boolean).join('\n') || undefined;
  }

  /** Undefined if the call has been answered instead. A preparation outlives a call that stops waiting for it. */
  async #awaitSeat(key: string, project: FileVersion, call: RunningCall): Promise<Seat | undefined> {
    const arrival = this.#arrivals.get(key) ?? this.#requestSeat(key, project, call);
    call.progress = arrival.progress;
    try {
      return await Promise.race([arrival.seat, call.stopped.then(() => undefined)]);
    } catch (error) {
      if (!(error instanceof StrideError)) throw error;
      if (error instanceof InstallError) call.installLog = error.log;
      call.fail(`${describeError(error)} [${error.code}]`);
      return undefined;
    }
  }

  #requestSeat(key: string, project: FileVersion, call: RunningCall): Arrival {
    const progress = { activity: 'preparing the keyword project' };
    const executionId = this.#isReserved ? undefined : call.textProperty(EXECUTION_ID);
    const seat = this.#workers
      .takeSeat({ project, install: !call.isSwitchedOn('skipNpmInstall'), progress, executionId })
      .then((taken) => {
        if (this.#isClosed) void taken.leave();
        else this.#seats.set(key, taken);
        return taken;
      })
      .finally(() => this.#arrivals.delete(key));
    this.#arrivals.set(key, { seat, progress });
    return { seat, progress };
  }

  async #giveUp(key: string, seat: Seat, loss: string): Promise<void> {
    this.#forget(key, loss);
    // The call has reported the cause already.
    await seat.leave();
  }

  #forget(key: string, loss: string): void {
    this.#seats.delete(key);
    this.#losses.set(key, loss);
  }
}

function projectOf(call: RunningCall): FileVersion | undefined {
  const [fileId, version] = [call.textProperty(PROJECT_ID), call.textProperty(PROJECT_VERSION)];
  if (fileId && version) return { fileId, version };
  call.fail(`The call names no keyword project: its property '${fileId ? PROJECT_VERSION : PROJECT_ID}' is missing.`);
  return undefined;
}

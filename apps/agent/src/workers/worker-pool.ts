import type { WorkerSetup } from '@stride/keyword-runtime';
import { StrideError } from '@stride/protocol';
import { timeToLiveMs } from '@stride/service';
import type { Logger } from '@stride/service';
import { after } from '@stride/system';
import type { OpenProject, ProjectRequest, ProjectStore } from '../projects/project-store.ts';
import type { AgentSettings } from '../settings.ts';
import { ProjectWorker } from './project-worker.ts';
import type { Sharing } from './project-worker.ts';
import { Seat } from './seat.ts';
import { SpareWorkers } from './spare-workers.ts';

interface Parts {
  settings: AgentSettings;
  logger: Logger;
  env: NodeJS.ProcessEnv;
  projects: ProjectStore;
  onShutdownRequest: () => void;
}

interface SeatRequest extends ProjectRequest {
  /** Set for a call without a reservation, which may share a worker with others of its execution. */
  executionId: string | undefined;
}

/** For a controller that dies before it can say that its execution has ended. */
const EXECUTION_IDLE_MS = 30_000;
const MAX_IDLE_WORKERS = 32;

/** Gives each session a seat: in a worker of its own, or in one that it may share. */
export class WorkerPool {
  readonly #parts: Parts;
  readonly #spares: SpareWorkers;
  readonly #workers = new Set<ProjectWorker>();
  /** Shared workers with no session, longest idle first, each with the function that cancels its end. */
  readonly #idle = new Map<ProjectWorker, () => void>();
  #isClosed = false;

  constructor(parts: Parts) {
    this.#parts = parts;
    const { settings, logger, env, onShutdownRequest } = parts;
    // Shared workers are started so seldom that a spare would only take up memory.
    const { enabled, spareWorkers = enabled ? 2 : 0, nodeArgs, user, startTimeoutMs } = settings.agentForker;
    const onWarning = (message: string) => logger.warn(message);
    this.#spares = new SpareWorkers(spareWorkers, {
      nodeArgs,
      env,
      user,
      startTimeoutMs,
      onWarning,
      onShutdownRequest,
    });
  }

  get counts(): Record<string, number> {
    return { spare: this.#spares.count, idle: this.#idle.size, busy: this.#workers.size - this.#idle.size };
  }

  startSpares(): void {
    this.#spares.fill();
  }

  async takeSeat(request: SeatRequest): Promise<Seat> {
    const project = await this.#parts.projects.open(request);
    const sharing = this.#sharingOf(project.id, request.executionId);
    // From here to the seat there is no `await`, so two sessions cannot both find a worker free.
    const running = sharing && this.#leastBusy(sharing);
    if (running) project.release();
    const worker = running ?? this.#start(project, sharing);
    this.#wake(worker);
    const seat = new Seat(worker, () => this.#onLeft(worker));
    try {
      await worker.ready;
    } catch (error) {
      await seat.leave();
      throw error;
    }
    return seat;
  }

  /** Resolves to the errors that came up after the execution's last calls. */
  async endExecution(executionId: string): Promise<string[]> {
    const own = [...this.#workers].filter(({ sharing }) => sharing?.executionId === executionId);
    const errors = await Promise.all(own.map((worker) => this.#retire(worker)));
    return errors.filter((error) => error !== undefined);
  }

  /** Resolves when they have given their projects back. */
  async endIdleWorkers(): Promise<void> {
    await Promise.all([...this.#idle.keys()].map((worker) => this.#expire(worker).then(() => worker.ended)));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const worker of this.#workers) worker.process.kill('was killed because the agent stopped');
    await Promise.all([this.#spares.close(), ...[...this.#workers].map(({ ended }) => ended)]);
  }

  #sharingOf(projectId: string, executionId: string | undefined): Sharing | undefined {
    const { agentForker, executionContextCacheConfiguration } = this.#parts.settings;
    if (!agentForker.enabled) {
      return {
        projectId,
        maxWorkers: agentForker.sharedWorkers,
        idleMs: timeToLiveMs(executionContextCacheConfiguration),
      };
    }
    return executionId === undefined
      ? undefined
      : { projectId, executionId, maxWorkers: Infinity, idleMs: EXECUTION_IDLE_MS };
  }

  /** Undefined when a new worker should be started. */
  #leastBusy({ projectId, executionId, maxWorkers }: Sharing): ProjectWorker | undefined {
    const all = [...this.#workers]
      .filter(({ sharing }) => sharing?.projectId === projectId && sharing.executionId === executionId)
      .filter(({ canHost }) => canHost)
      .sort((a, b) => a.seats - b.seats);
    const fresh = all.filter(({ isRetired }) => !isRetired);
    if (fresh[0]?.seats === 0 || fresh.length >= maxWorkers) return fresh[0];
    // Long sessions keep retired workers alive, so each timeout would otherwise add a process.
    return all.length >= 2 * maxWorkers ? (fresh[0] ?? all[0]) : undefined;
  }

  #setup(): Omit<WorkerSetup, 'workingDirectory' | 'projectDirectory' | 'projectName' | 'keywordDirectory'> {
    const { agentForker, maxOutputSizeMb, exposeAgentControlServices } = this.#parts.settings;
    return {
      shared: !agentForker.enabled,
      maxOutputBytes: maxOutputSizeMb * 2 ** 20,
      // A little less than the agent waits, so that the worker can still name what did not close.
      closeTimeoutMs: Math.floor(agentForker.shutdownTimeoutMs * 0.9),
      mayShutDownAgent: exposeAgentControlServices,
    };
  }

  #start(project: OpenProject, sharing: Sharing | undefined): ProjectWorker {
    let worker: ProjectWorker;
    try {
      if (this.#isClosed) throw new StrideError('AGENT_STOPPING', 'The agent is stopping.');
      worker = new ProjectWorker(project, this.#spares.take(), sharing, this.#setup(), this.#parts.settings);
    } catch (error) {
      project.release();
      throw error;
    }
    this.#workers.add(worker);
    void worker.ended.then(() => {
      this.#wake(worker);
      this.#workers.delete(worker);
    });
    return worker;
  }

  #onLeft(worker: ProjectWorker): void {
    if (worker.seats > 0 || !worker.sharing || !worker.canHost) return;
    this.#idle.set(
      worker,
      after(worker.sharing.idleMs, () => void this.#expire(worker)),
    );
    const [longestIdle] = this.#idle.keys();
    if (longestIdle && this.#idle.size > MAX_IDLE_WORKERS) void this.#expire(longestIdle);
  }

  async #expire(worker: ProjectWorker): Promise<void> {
    const error = await this.#retire(worker);
    if (error) this.#parts.logger.warn(error);
  }

  #retire(worker: ProjectWorker): Promise<string | undefined> {
    this.#wake(worker);
    return worker.retire();
  }

  #wake(worker: ProjectWorker): void {
    this.#idle.get(worker)?.();
    this.#idle.delete(worker);
  }
}

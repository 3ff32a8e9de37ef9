import type { WorkerProcess, WorkerSetup } from '@stride/keyword-runtime';
import { settlesWithin } from '@stride/system';
import type { OpenProject } from '../projects/project-store.ts';
import type { AgentSettings } from '../settings.ts';

/** Who may use a worker, besides the session that started it. */
export interface Sharing {
  projectId: string;
  /** Limits it to one execution's calls without a reservation. */
  executionId?: string;
  /** Sessions double up only when there are this many workers. */
  maxWorkers: number;
  idleMs: number;
}

/** No session has this number. */
const NO_SESSION = 0;

/** A worker process that has been given a project and a directory. It gives both back when it ends. */
export class ProjectWorker {
  readonly project: OpenProject;
  readonly process: WorkerProcess;
  readonly sharing: Sharing | undefined;
  readonly limits: AgentSettings['agentForker'];
  /** Rejects if no directory could be made. */
  readonly ready: Promise<void>;
  readonly ended: Promise<void>;
  seats = 0;
  #lastSession = NO_SESSION;
  #isRetired: boolean;
  #isEnding = false;

  constructor(
    project: OpenProject,
    process: WorkerProcess,
    sharing: Sharing | undefined,
    setup: Pick<WorkerSetup, 'shared' | 'maxOutputBytes' | 'closeTimeoutMs' | 'mayShutDownAgent'>,
    settings: AgentSettings,
  ) {
    this.project = project;
    this.process = process;
    this.sharing = sharing;
    this.limits = settings.agentForker;
    this.#isRetired = !sharing;
    const directory = project.directories.take();
    this.ready = directory.then(({ path }) => {
      const { name: projectName, keywordDirectory } = project;
      process.open({ ...setup, workingDirectory: path, projectDirectory: path, projectName, keywordDirectory });
    });
    this.ready.catch(() => process.kill('had no directory to run in'));
    this.ended = Promise.allSettled([directory, process.ended]).then(async ([made]) => {
      if (made.status === 'fulfilled') await project.directories.giveBack(made.value);
      project.release();
    });
  }

  get isRetired(): boolean {
    return this.#isRetired;
  }

  get canHost(): boolean {
    return !this.#isEnding && this.process.endReason === undefined && !(this.#isRetired && this.process.seemsBlocked);
  }

  /** Returns the new session's number. */
  addSession(): number {
    this.seats++;
    return ++this.#lastSession;
  }

  /** Closes a session, unless a call has done so. The last to leave a retired worker ends it. */
  async removeSession(session: number, isOpen: boolean, limitMs?: number): Promise<string | undefined> {
    const exit = this.#isRetired && this.seats === 1;
    const error = isOpen || exit ? await this.#close(session, exit, limitMs) : undefined;
    this.seats--;
    if (this.#isRetired && this.seats === 0 && !exit) await this.#close(NO_SESSION, true);
    return error;
  }

  /** It then ends once its sessions have left. */
  async retire(): Promise<string | undefined> {
    const wasRetired = this.#isRetired;
    this.#isRetired = true;
    return !wasRetired && this.seats === 0 ? this.#close(NO_SESSION, true) : undefined;
  }

  /** The ladder: ask, wait, SIGTERM, wait, SIGKILL. */
  async #close(session: number, exit: boolean, limitMs?: number): Promise<string | undefined> {
    const { terminationGracePeriodMs } = this.limits;
    const shutdownTimeoutMs = Math.min(this.limits.shutdownTimeoutMs, limitMs ?? Infinity);
    this.#isEnding ||= exit;
    const closed = this.process.closeSession({ session, exit });
    if (await settlesWithin(exit ? this.process.ended : closed, shutdownTimeoutMs)) return closed;
    const reason = `did not exit within ${shutdownTimeoutMs}ms and had to be terminated`;
    const isGone = await this.process.terminate(
      exit ? reason : 'was blocked by a session that shared it, and had to be terminated',
      terminationGracePeriodMs,
    );
    const survivor = isGone ? '' : ' It survived SIGKILL.';
    return `The forked keyword process ${reason}. A keyword or a session resource kept it busy.${survivor}`;
  }
}

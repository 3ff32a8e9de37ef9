import type { AgentConfiguration } from '@stride/agent';
import { errorCode, StrideError } from '@stride/protocol';
import type { AgentRef } from '@stride/protocol';
import { after, deferred, every, settlesWithin } from '@stride/system';
import { AgentProcess } from './agent-process.ts';
import type { EmbeddedGrid } from './embedded-grid.ts';

export interface LocalAgentOptions {
  /** Still loading when the agent is first started, so that both load at once. */
  embedded: () => Promise<EmbeddedGrid>;
  directory: string;
  configuration: Omit<AgentConfiguration, 'gridHost' | 'gridSecurity'>;
  startTimeoutMs: number;
  onLine: (line: string) => void;
  warn: (message: string) => void;
}

interface Running {
  process: AgentProcess;
  ref: AgentRef;
  embedded: EmbeddedGrid;
  stopWatching: () => void;
}

const PROBE_MS = 1_000;
/** Counted in probes and not by the clock, so that suspending this command does not condemn its agent. */
const MAX_MISSED_PROBES = 10;

/** The one Node.js agent of a local run: started on first need, and replaced if it dies or stops answering. */
export class LocalAgent {
  readonly #options: LocalAgentOptions;
  #process: AgentProcess | undefined;
  #running: Running | undefined;
  #starting: Promise<void> | undefined;
  #checking: Promise<void> | undefined;
  #replacing: Promise<void> | undefined;

  constructor(options: LocalAgentOptions) {
    this.#options = options;
  }

  /** Undefined when the agent is running already. */
  ensure(): Promise<void> | undefined {
    if (this.#running) return undefined;
    return (this.#starting ??= this.#start().finally(() => (this.#starting = undefined)));
  }

  /** Resolves once the agent has answered, or has been given up. */
  check(): Promise<void> {
    return (this.#checking ??= this.#check().finally(() => (this.#checking = undefined)));
  }

  async stop(): Promise<void> {
    const running = this.#running;
    this.#running = undefined;
    running?.stopWatching();
    await (running ? running.process.stop() : this.#process?.kill());
  }

  async #start(): Promise<void> {
    const { directory, configuration, startTimeoutMs, onLine } = this.#options;
    if (this.#replacing) await this.#replacing;
    const process = (this.#process = new AgentProcess(directory, onLine));
    const outcome = deferred<AgentRef | string>();
    const seconds = startTimeoutMs / 1000;
    const cancelTimer = after(startTimeoutMs, () =>
      outcome.resolve(`did not connect within ${seconds} s. If the machine is slow, raise --localAgentStartTimeout`),
    );
    void process.ended.then((how) => outcome.resolve(`${how} before it had connected`));
    try {
      const embedded = await this.#options.embedded();
      embedded.grid.once('registered', outcome.resolve);
      process.configure({ ...configuration, gridHost: embedded.url, gridSecurity: { jwtSecretKey: embedded.secret } });
      const ref = await outcome.promise;
      embedded.grid.off('registered', outcome.resolve);
      if (typeof ref === 'string')
        throw new StrideError('AGENT_DID_NOT_START', `The Node.js agent ${ref}. ${process.lastWords}`);
      const running = { process, ref, embedded, stopWatching: every(PROBE_MS, () => void this.check()) };
      this.#running = running;
      void process.ended.then((how) => this.#giveUp(running, how));
    } catch (error) {
      await process.kill();
      throw error;
    } finally {
      cancelTimer();
    }
  }

  async #check(): Promise<void> {
    const running = this.#running;
    for (let missed = 0; running && running === this.#running; missed++) {
      if (missed === MAX_MISSED_PROBES) this.#giveUp(running, 'stopped answering');
      else if (await answers(running)) return;
    }
    await this.#replacing;
  }

  #giveUp(running: Running, how: string): void {
    if (running !== this.#running) return;
    this.#running = undefined;
    running.stopWatching();
    this.#options.warn(
      `The Node.js agent ${how}. A new one is started when it is needed. ${running.process.lastWords}`,
    );
    this.#replacing = running.embedded.grid.pool
      .removeAgent(running.ref.agentId, how)
      .then(() => running.process.kill());
  }
}

async function answers({ embedded, ref, process }: Running): Promise<boolean> {
  try {
    return (
      (await embedded.client.send({ method: 'GET', peer: ref.agentUrl, path: '/running' }, PROBE_MS)).status === 200
    );
  } catch (error) {
    // A refused connection comes back at once, and usually means that the process is just ending.
    if (errorCode(error) !== 'NO_ANSWER') await settlesWithin(process.ended, PROBE_MS);
    return false;
  }
}

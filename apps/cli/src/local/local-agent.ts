import fs from 'node:fs';
import path from 'node:path';
import { errorCode, StrideError } from '@stride/protocol';
import type { AgentRef } from '@stride/protocol';
import { after, deferred, every, settlesWithin } from '@stride/system';
import type { AgentProcess } from './agent-process.ts';
import type { EmbeddedGrid } from './embedded-grid.ts';
import type { AgentProvider, Launch } from './providers/provider.ts';
import type { WorkSlot } from './work-slot.ts';

export interface LocalAgentOptions extends Pick<Launch, 'tokens' | 'logLevel'> {
  /** Its `$agenttype`. */
  type: string;
  provider: AgentProvider;
  /** Still loading when the agent is first started, so that both load at once. */
  embedded: () => Promise<EmbeddedGrid>;
  slot: WorkSlot;
  startTimeoutMs: number;
  onLine: (line: string, agent: AgentProvider) => void;
  warn: (message: string) => void;
}

interface Running {
  process: AgentProcess;
  ref: AgentRef;
  embedded: EmbeddedGrid;
  stopWatching: () => void;
}

const MAX_STARTS = 3;
const PROBE_MS = 1_000;
/** Counted in probes and not by the clock, so that suspending this command does not condemn its agent. */
const MAX_MISSED_PROBES = 10;

/** The one agent of its type in a local run: started on first need, and replaced if it dies or stops answering. */
export class LocalAgent {
  readonly #options: LocalAgentOptions;
  #launched: Promise<AgentProcess> | undefined;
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

  /** Step's agents cannot stop a keyword, so they end with it. */
  endKeywords(): void {
    if (this.#running && !this.#options.provider.isOwn) this.#giveUp(this.#running, 'was ended to stop its keywords');
  }

  async stop(): Promise<void> {
    const running = this.#running;
    this.#running = undefined;
    running?.stopWatching();
    if (running) return running.process.stop(() => agreesToStop(running));
    await this.#launched?.then((process) => process.kill()).catch(() => {});
  }

  async #start(attempt = 1): Promise<void> {
    const { type, provider, slot, embedded: grid, tokens, logLevel, startTimeoutMs, onLine } = this.#options;
    if (this.#replacing) await this.#replacing;
    const outcome = deferred<AgentRef | string>();
    const seconds = startTimeoutMs / 1000;
    const cancelTimer = after(startTimeoutMs, () =>
      outcome.resolve(`did not connect within ${seconds} s. If the machine is slow, raise --localAgentStartTimeout`),
    );
    const directory = fs.mkdtempSync(path.join(slot.scratch, `agent-${type}-`));
    this.#launched = provider.start({ directory, grid, tokens, logLevel, onLine: (line) => onLine(line, provider) });
    const process = await this.#launched.catch((error: unknown) => {
      cancelTimer();
      throw error;
    });
    void process.ended.then((how) => outcome.resolve(`${how} before it had connected`));
    const embedded = await grid();
    // Agents of other types may be starting too.
    const onRegistered = (ref: AgentRef) => ref.agentType === type && outcome.resolve(ref);
    embedded.grid.on('registered', onRegistered);
    const ref = await outcome.promise;
    embedded.grid.off('registered', onRegistered);
    cancelTimer();
    if (typeof ref === 'string') {
      await process.kill();
      // Step's agents are given a port that was free, and another program may have taken it since.
      if (attempt < MAX_STARTS && /EADDRINUSE|address already in use/i.test(process.lastWords))
        return this.#start(attempt + 1);
      const sentences = [
        `The ${provider.label} agent ${ref}.`,
        provider.hintFor?.(process.lastWords),
        process.lastWords,
      ];
      throw new StrideError('AGENT_DID_NOT_START', sentences.filter(Boolean).join(' '));
    }
    const running = { process, ref, embedded, stopWatching: every(PROBE_MS, () => void this.check()) };
    this.#running = running;
    void process.ended.then((how) => this.#giveUp(running, how));
  }

  async #check(): Promise<void> {
    const running = this.#running;
    for (let missed = 0; running && running === this.#running; missed++) {
      if (missed === MAX_MISSED_PROBES && !this.#options.provider.isDebugged)
        this.#giveUp(running, 'stopped answering');
      else if (await answers(running)) return;
    }
    await this.#replacing;
  }

  #giveUp(running: Running, how: string): void {
    if (running !== this.#running) return;
    this.#running = undefined;
    running.stopWatching();
    this.#options.warn(
      `The ${this.#options.provider.label} agent ${how}. A new one is started when it is needed. ${running.process.lastWords}`,
    );
    this.#replacing = running.embedded.grid.pool
      .removeAgent(running.ref.agentId, how)
      .then(() => running.process.kill());
  }
}

/** Step's Node.js agent has no such route. */
function agreesToStop({ embedded, ref }: Running): Promise<boolean> {
  return embedded.client.send({ method: 'POST', peer: ref.agentUrl, path: '/shutdown' }, 3 * PROBE_MS).then(
    ({ status }) => status < 300,
    () => false,
  );
}

async function answers({ embedded, ref, process }: Running): Promise<boolean> {
  try {
    const { status } = await embedded.client.send({ method: 'GET', peer: ref.agentUrl, path: '/running' }, PROBE_MS);
    // The Java agent registers a moment before it calls itself running.
    if (status !== 200) await settlesWithin(process.ended, PROBE_MS);
    return status === 200;
  } catch (error) {
    // A refused connection comes back at once, and usually means that the process is just ending.
    if (errorCode(error) !== 'NO_ANSWER') await settlesWithin(process.ended, PROBE_MS);
    return false;
  }
}

import { setMaxListeners } from 'node:events';
import type { KeywordRequest } from '@stride/plan-engine';
import {
  ATTACH_OUTPUT,
  callReply,
  describeError,
  DRAINING,
  EXECUTION_ID,
  LEASE_HEADER,
  NO_LEASE,
  PREPARE_TIMEOUT,
  PROJECT_ID,
  PROJECT_VERSION,
  StrideError,
} from '@stride/protocol';
import type { AgentRef, FileVersion, KeywordOutput } from '@stride/protocol';
import { describeReply, isSuccess, neverConnected, parseMessage } from '@stride/service';
import type { PeerClient, PeerReply } from '@stride/service';
import { LEASED_OWNER_FIELD } from '@stride/tokens';
import type { Grant } from '@stride/tokens';

const RESERVE_TIMEOUT_MS = 30_000;
const RELEASE_TIMEOUT_MS = 60_000;
const INTERRUPT_TIMEOUT_MS = 10_000;
/** The agent answers by the call's deadline. This allows for a busy machine. */
const CALL_SLACK_MS = 30_000;
/** A first install can take far longer than any keyword, and must not count towards its timeout. */
const PREPARE_TIMEOUT_MS = 20 * 60_000;

interface Options {
  client: PeerClient;
  reserveTimeoutMs?: number | undefined;
  releaseTimeoutMs?: number | undefined;
}

/** The grid's calls to one agent. */
export class AgentClient {
  readonly #agent: AgentRef;
  readonly #options: Options;
  readonly #lost = new AbortController();

  constructor(agent: AgentRef, options: Options) {
    this.#agent = agent;
    this.#options = options;
    setMaxListeners(0, this.#lost.signal);
  }

  /** Why the agent is gone, if it is. */
  get loss(): StrideError | undefined {
    return this.#lost.signal.aborted ? this.#lost.signal.reason : undefined;
  }

  /** Fails every request to the agent, running or later. `reason` completes "The agent ...". */
  markLost(reason: string): void {
    this.#lost.abort(new StrideError('AGENT_LOST', `The agent ${reason}, and its sessions are lost.`));
  }

  async reserve(grant: Grant): Promise<void> {
    const reply = await this.#send(
      'GET',
      tokenPath(grant, 'reserve'),
      this.#options.reserveTimeoutMs ?? RESERVE_TIMEOUT_MS,
      leaseOf(grant),
    );
    if (!isSuccess(reply))
      throw new StrideError('RESERVE_REFUSED', `The agent refused a session: ${describeReply(reply)}`);
  }

  async process(
    grant: Grant,
    request: KeywordRequest,
    { project, executionId, isReserved }: { project: FileVersion; executionId: string; isReserved: boolean },
  ): Promise<KeywordOutput> {
    const { name, callTimeoutMs } = request.keyword;
    // The request's own map is filled in: copying it was the costliest step of a call.
    const { properties } = request;
    properties[PROJECT_ID] = project.fileId;
    properties[PROJECT_VERSION] = project.version;
    properties[EXECUTION_ID] = executionId;
    properties[PREPARE_TIMEOUT] = String(PREPARE_TIMEOUT_MS);
    properties[ATTACH_OUTPUT] = 'true';
    properties.$keywordName = name;
    properties.$keywordTimeout = String(callTimeoutMs);
    // Step tells the keyword 100 ms less than its limit, and its Node agent allows one second at least.
    const functionCallTimeout = Math.max(callTimeoutMs - 100, 1_000);
    const json = JSON.stringify({
      handler: 'step.functions.handler.FunctionMessageHandler',
      properties: { $functionhandler: '', $functionType: 'step.plugins.node.NodeFunctionType' },
      callTimeout: callTimeoutMs,
      payload: { function: name, functionCallTimeout, payload: request.input, attachments: [], properties },
    });
    const reply = await this.#send(
      'POST',
      tokenPath(grant, 'process'),
      PREPARE_TIMEOUT_MS + callTimeoutMs + CALL_SLACK_MS,
      isReserved ? leaseOf(grant) : NO_LEASE,
      json,
    );
    if (!isSuccess(reply)) {
      // A draining agent turns a call down before it starts, so it can go to another.
      const code = reply.status === 503 && reply.body === DRAINING && !isReserved ? 'RESERVE_REFUSED' : 'CALL_REFUSED';
      throw new StrideError(code, `The agent refused the call: ${describeReply(reply)}`);
    }
    return parseMessage(callReply, reply.body);
  }

  async release(grant: Grant): Promise<void> {
    const reply = await this.#send(
      'GET',
      tokenPath(grant, 'release'),
      this.#options.releaseTimeoutMs ?? RELEASE_TIMEOUT_MS,
      leaseOf(grant),
    );
    if (!isSuccess(reply)) throw new StrideError('RELEASE_FAILED', reply.body || describeReply(reply));
  }

  async interrupt(grant: Grant): Promise<void> {
    await this.#send('POST', tokenPath(grant, 'interrupt-execution'), INTERRUPT_TIMEOUT_MS, leaseOf(grant));
  }

  /** A route of our own agent. Step's agents answer 404. */
  async endExecution(executionId: string): Promise<void> {
    const reply = await this.#send('POST', `/execution/${executionId}/end`, RELEASE_TIMEOUT_MS);
    if (reply.status === 500) throw new StrideError('RELEASE_FAILED', reply.body);
  }

  async #send(
    method: 'GET' | 'POST',
    path: string,
    timeoutMs: number,
    lease?: string,
    json?: string,
  ): Promise<PeerReply> {
    const peer = this.#agent.agentUrl.replace(/\/+$/, '');
    try {
      return await this.#options.client.send(
        {
          method,
          peer,
          path,
          json,
          headers: lease === undefined ? undefined : { [LEASE_HEADER]: lease },
          signal: this.#lost.signal,
        },
        timeoutMs,
      );
    } catch (cause) {
      const code = neverConnected(cause) ? 'AGENT_UNREACHABLE' : 'AGENT_SILENT';
      throw (
        this.loss ?? new StrideError(code, `The agent at ${peer} did not answer: ${describeError(cause)}.`, { cause })
      );
    }
  }
}

function leaseOf({ sinceMs, owner }: Grant): string {
  return `${sinceMs} ${EXECUTION_IN_OWNER.exec(owner)?.[1] ?? '-'}`;
}

const EXECUTION_IN_OWNER = new RegExp(`"${LEASED_OWNER_FIELD}":"(\\w+)"`);

function tokenPath({ tokenId }: Grant, action: string): string {
  return `/token/${encodeURIComponent(tokenId)}/${action}`;
}

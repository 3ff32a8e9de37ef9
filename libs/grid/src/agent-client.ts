import { setMaxListeners } from 'node:events';
import type { KeywordRequest } from '@stride/plan-engine';
import {
  ATTACH_OUTPUT,
  callReply,
  describeError,
  DRAINING,
  errorCode,
  EXECUTION_ID,
  LEASE_HEADER,
  NO_LEASE,
  NOT_DELIVERED_HEADER,
  PREPARE_TIMEOUT,
  StrideError,
} from '@stride/protocol';
import type { AgentRef, KeywordOutput } from '@stride/protocol';
import { describeReply, isSuccess, NotSent, parseMessage } from '@stride/service';
import type { PeerClient, PeerReply } from '@stride/service';
import { pause } from '@stride/system';
import { LEASED_OWNER_FIELD } from '@stride/tokens';
import type { Grant } from '@stride/tokens';
import type { ServedEnvelope } from './served-envelope.ts';

const RESERVE_TIMEOUT_MS = 30_000;
const RELEASE_TIMEOUT_MS = 60_000;
const INTERRUPT_TIMEOUT_MS = 10_000;
/** The agent answers by the call's deadline. This allows for a busy machine. */
const CALL_SLACK_MS = 30_000;
/** A first install can take far longer than any keyword, and must not count towards its timeout. */
const PREPARE_TIMEOUT_MS = 20 * 60_000;
/** Longer than a proxy takes to drain and start again. */
export const WAIT_FOR_RELAY_MS = 60_000;
const RELAY_RETRY_MS = 200;

interface AgentRequest {
  method: string;
  path: string;
  lease: string;
  timeoutMs: number;
  json?: string;
}

interface Options {
  client: PeerClient;
  outbound?: { peerOf(agent: AgentRef): string };
  reserveTimeoutMs?: number | undefined;
  releaseTimeoutMs?: number | undefined;
}

/** The grid's calls to one agent. */
export class AgentClient {
  readonly ref: AgentRef;
  readonly #options: Options;
  readonly #lost = new AbortController();

  constructor(agent: AgentRef, options: Options) {
    this.ref = agent;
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
    const timeoutMs = this.#options.reserveTimeoutMs ?? RESERVE_TIMEOUT_MS;
    const reply = await this.#send({ method: 'GET', ...onToken(grant, 'reserve'), timeoutMs });
    if (!isSuccess(reply))
      throw new StrideError('RESERVE_REFUSED', `The agent refused a session: ${describeReply(reply)}`);
  }

  async process(
    grant: Grant,
    request: KeywordRequest,
    { envelope, executionId, isReserved }: { envelope: ServedEnvelope; executionId: string; isReserved: boolean },
  ): Promise<KeywordOutput> {
    const { name, callTimeoutMs } = request.keyword;
    // The request's own map is filled in: copying it was the costliest step of a call.
    const properties = Object.assign(request.properties, envelope.inner);
    properties[EXECUTION_ID] = executionId;
    properties[PREPARE_TIMEOUT] = String(PREPARE_TIMEOUT_MS);
    properties[ATTACH_OUTPUT] = 'true';
    properties.$keywordName = name;
    properties.$keywordTimeout = String(callTimeoutMs);
    // Step tells the keyword 100 ms less than its limit, and its Node agent allows one second at least.
    const functionCallTimeout = Math.max(callTimeoutMs - 100, 1_000);
    const json = JSON.stringify({
      handler: envelope.handler,
      handlerPackage: envelope.handlerPackage,
      properties: envelope.outer,
      callTimeout: callTimeoutMs,
      payload: { function: name, functionCallTimeout, payload: request.input, attachments: [], properties },
    });
    const timeoutMs = PREPARE_TIMEOUT_MS + callTimeoutMs + CALL_SLACK_MS;
    const call = { method: 'POST', ...onToken(grant, 'process'), timeoutMs, json };
    const reply = await (isReserved
      ? this.#sendPatiently(call, request.signal)
      : this.#send({ ...call, lease: NO_LEASE }));
    if (!isSuccess(reply)) {
      // A draining agent turns a call down before it starts, so it can go to another.
      const code = reply.status === 503 && reply.body === DRAINING && !isReserved ? 'RESERVE_REFUSED' : 'CALL_REFUSED';
      throw new StrideError(code, `The agent refused the call: ${describeReply(reply)}`);
    }
    return parseMessage(callReply, reply.body);
  }

  async release(grant: Grant): Promise<void> {
    const timeoutMs = this.#options.releaseTimeoutMs ?? RELEASE_TIMEOUT_MS;
    const request = { method: 'GET', ...onToken(grant, 'release'), timeoutMs };
    const reply = await this.#sendPatiently(request).catch(async (error: unknown) => {
      // A proxy that died may have taken the request with it. How the session ended is unknown, but it must end.
      if (errorCode(error) === 'AGENT_SILENT' && this.#isRelayed) await this.#sendPatiently(request).catch(() => {});
      throw error;
    });
    if (!isSuccess(reply)) throw new StrideError('RELEASE_FAILED', reply.body || describeReply(reply));
  }

  async interrupt(grant: Grant): Promise<void> {
    await this.#sendPatiently({
      method: 'POST',
      ...onToken(grant, 'interrupt-execution'),
      timeoutMs: INTERRUPT_TIMEOUT_MS,
    });
  }

  /** A route of our own agent. Step's agents answer 404. */
  async endExecution(executionId: string): Promise<void> {
    const path = `/execution/${executionId}/end`;
    const reply = await this.#send({ method: 'POST', path, lease: NO_LEASE, timeoutMs: RELEASE_TIMEOUT_MS });
    if (reply.status === 500) throw new StrideError('RELEASE_FAILED', reply.body);
  }

  /** Only a relay gives an agent a URL with a path. */
  get #isRelayed(): boolean {
    return new URL(this.ref.agentUrl).pathname !== '/';
  }

  /** A session cannot go elsewhere, so its requests wait for a proxy that restarts or a tunnel that was cut. */
  async #sendPatiently(request: AgentRequest, signal?: AbortSignal): Promise<PeerReply> {
    for (const deadline = Date.now() + WAIT_FOR_RELAY_MS; ; await pause(RELAY_RETRY_MS, signal)) {
      try {
        return await this.#send(request);
      } catch (error) {
        if (errorCode(error) !== 'RELAY_UNAVAILABLE' || Date.now() > deadline || signal?.aborted) throw error;
      }
    }
  }

  /** `AGENT_UNREACHABLE` and `RELAY_UNAVAILABLE` mean that the agent has not seen the request. */
  async #send({ method, path, timeoutMs, lease, json }: AgentRequest): Promise<PeerReply> {
    const { client, outbound } = this.#options;
    if (this.loss) throw this.loss;
    const peer = (outbound?.peerOf(this.ref) ?? this.ref.agentUrl).replace(/\/+$/, '');
    const headers = { [LEASE_HEADER]: lease };
    let reply: PeerReply;
    try {
      reply = await client.send({ method, peer, path, json, headers, signal: this.#lost.signal }, timeoutMs);
    } catch (cause) {
      const unsent = this.#isRelayed ? 'RELAY_UNAVAILABLE' : 'AGENT_UNREACHABLE';
      const message = `The agent at ${this.ref.agentUrl} did not answer: ${describeError(cause)}.`;
      throw this.loss ?? new StrideError(cause instanceof NotSent ? unsent : 'AGENT_SILENT', message, { cause });
    }
    const wasDelivered = !reply.headers[NOT_DELIVERED_HEADER];
    // No agent answers 502 itself.
    if (wasDelivered && reply.status === 502)
      throw new StrideError('AGENT_SILENT', `The agent did not answer (${describeReply(reply)})`);
    if (wasDelivered) return reply;
    throw new StrideError(reply.status === 503 ? 'RELAY_UNAVAILABLE' : 'AGENT_UNREACHABLE', reply.body);
  }
}

function leaseOf({ sinceMs, owner }: Grant): string {
  return `${sinceMs} ${EXECUTION_IN_OWNER.exec(owner)?.[1] ?? '-'}`;
}

const EXECUTION_IN_OWNER = new RegExp(`"${LEASED_OWNER_FIELD}":"(\\w+)"`);

function onToken(grant: Grant, action: string): { path: string; lease: string } {
  return { path: `/token/${encodeURIComponent(grant.tokenId)}/${action}`, lease: leaseOf(grant) };
}

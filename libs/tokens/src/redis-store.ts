import { createHash } from 'node:crypto';
import { describeError, StrideError } from '@stride/protocol';
import { pause } from '@stride/system';
import { connect, describeAddress } from './redis-connection.ts';
import type { RedisAddress, RedisClient } from './redis-connection.ts';
import { KEY_NAMES, SCRIPT } from './redis-script.ts';
import type {
  AgentEntry,
  Claim,
  ClaimOutcome,
  Hold,
  Renewal,
  StoreEvent,
  TokenFlags,
  TokenGroup,
  TokenStore,
  TokenView,
} from './token-store.ts';

export interface RedisStoreOptions extends RedisAddress {
  /** Keeps grids that share a Redis apart. */
  keyPrefix: string;
  /** After a loss of state, how long holders get to claim their tokens again before any is granted. */
  recoveryMs: number;
  /** Whether this grid has used Redis before, so that finding it empty means that state was lost. */
  wasUsed: boolean;
  /** Names the files that go with this grid, which every replica must share. */
  dataId: string;
  /** Called with the cause when Redis is lost, and without one when it is back. */
  onProblem: (problem: string | undefined) => void;
}

interface StoredView {
  id: string;
  token: TokenFlags & { agent: string; group: string };
  ref: string;
  hold: Hold | false;
}

const SCRIPT_SHA = createHash('sha1').update(SCRIPT).digest('hex');
const RETRY_MS = 50;
const GIVE_UP_MS = 10_000;
const ORPHAN_HOLD_MS = 120_000;
const RENEWALS_AT_ONCE = 1_000;

/** The store that replicas share. Every operation is harmless when repeated, so a lost reply is simply retried. */
export class RedisTokenStore implements TokenStore {
  readonly #options: RedisStoreOptions;
  readonly #client: RedisClient;
  readonly #subscriber: RedisClient;
  readonly #keys: string[];
  readonly #channel: string;
  readonly #listeners: ((event: StoreEvent) => void)[] = [];
  #wasUsed: boolean;
  #needsGreeting = true;
  #problem: string | undefined;
  #isClosed = false;

  static async open(options: RedisStoreOptions): Promise<RedisTokenStore> {
    const client = await connect(options, () => {});
    const store = new RedisTokenStore(options, client, await connect(options, () => {}));
    await store.#subscriber.subscribe(store.#channel);
    await store.#join();
    await store.groups();
    store.#wasUsed = true;
    return store;
  }

  private constructor(options: RedisStoreOptions, client: RedisClient, subscriber: RedisClient) {
    this.#options = options;
    this.#client = client;
    this.#subscriber = subscriber;
    this.#wasUsed = options.wasUsed;
    // The 1 is the version of the layout.
    this.#keys = KEY_NAMES.map((name) => `{${options.keyPrefix}}:1:${name}`);
    // Channels are not divided by database.
    this.#channel = `{${options.keyPrefix}}:1:events${new URL(options.url).pathname.replace(/^\/0?$/, '')}`;
    client.on('close', () => (this.#needsGreeting = true));
    subscriber.on('message', (_channel: string, text: string) => this.#emit(JSON.parse(text)));
    // Events may have been missed meanwhile.
    subscriber.on('ready', () => this.#emit({ type: 'changed' }));
  }

  get problem(): string | undefined {
    return this.#problem;
  }

  subscribe(listener: (event: StoreEvent) => void): void {
    this.#listeners.push(listener);
  }

  renewAgent(agentId: string, digest: string, ttlMs: number): Promise<boolean> {
    return this.#run('renewAgent', { agentId, digest, ttlMs });
  }

  async putAgent({ ref, digest, groups, tokens }: AgentEntry, ttlMs: number): Promise<void> {
    const texts = Object.fromEntries(groups.map((group) => [group.key, JSON.stringify(group)]));
    await this.#run('putAgent', {
      agentId: ref.agentId,
      url: ref.agentUrl,
      ref: JSON.stringify(ref),
      digest,
      groups: texts,
      tokens,
      ttlMs,
    });
  }

  async removeAgent(agentId: string, reason: string): Promise<void> {
    await this.#run('removeAgent', { agentId, reason });
  }

  async groups(): Promise<{ version: string; groups: TokenGroup[] }> {
    const { version, groups } = await this.#run<{ version: string; groups: Record<string, string> }>(
      'groups',
      {},
      Infinity,
    );
    return { version, groups: Object.values(groups).map((text) => JSON.parse(text)) };
  }

  countAgents(groupKeys: readonly string[]): Promise<number> {
    return this.#run('countAgents', { groupKeys });
  }

  async claim(claim: Claim): Promise<ClaimOutcome> {
    // Giving up would leave it unknown whether a token was granted.
    const outcome = await this.#run<StoredView | Exclude<ClaimOutcome, TokenView>>('claim', claim, Infinity);
    return typeof outcome === 'string' ? outcome : toView(outcome);
  }

  async free(tokenId: string, requestId: string | undefined): Promise<void> {
    await this.#run('free', { tokenId, requestId });
  }

  async update(tokenId: string, flags: Partial<TokenFlags>, leaseMs?: number): Promise<TokenView | undefined> {
    const before = await this.#run<StoredView | false>('update', { tokenId, flags, leaseMs });
    return before ? toView(before) : undefined;
  }

  async renew(all: readonly Renewal[]): Promise<string[]> {
    // A failover inside a cluster closes no connection of ours, so it is looked for regularly.
    this.#needsGreeting = true;
    const lost: string[] = [];
    for (let start = 0; start < all.length; start += RENEWALS_AT_ONCE) {
      const renewals = all.slice(start, start + RENEWALS_AT_ONCE);
      lost.push(...Object.keys(await this.#run<object>('renew', { renewals, orphanMs: ORPHAN_HOLD_MS })));
    }
    return lost;
  }

  async expire(graceMs: number): Promise<TokenView[]> {
    return Object.values(await this.#run<Record<string, StoredView>>('expire', { graceMs })).map(toView);
  }

  /** Read outside the script, which would hold up all grants meanwhile. So it is no snapshot of one moment. */
  async list(): Promise<{ tokens: TokenView[]; groups: TokenGroup[] }> {
    const all = (name: (typeof KEY_NAMES)[number]) =>
      this.#retrying(() => this.#client.hgetall(this.#keys[KEY_NAMES.indexOf(name)] ?? ''), GIVE_UP_MS);
    const [tokens, holds, agents, groups] = await Promise.all([
      all('tokens'),
      all('holds'),
      all('agents'),
      all('groups'),
    ]);
    const views = Object.entries(tokens).flatMap(([id, text]) => {
      const token: StoredView['token'] = JSON.parse(text);
      const ref = agents[`ref:${token.agent}`];
      return ref ? toView({ id, token, ref, hold: Object.hasOwn(holds, id) && JSON.parse(holds[id] ?? '') }) : [];
    });
    return { tokens: views, groups: Object.values(groups).map((text) => JSON.parse(text)) };
  }

  async post(poolId: string, text: string, ttlMs: number): Promise<void> {
    // Sent late, it could replace a newer one. The pool posts again soon.
    await this.#run('post', { poolId, text, ttlMs }, 0);
  }

  notices(): Promise<Record<string, string>> {
    return this.#run('notices', {});
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#client.disconnect();
    this.#subscriber.disconnect();
  }

  /** A controller with other files may just have stopped, so it gets the time to fall silent. */
  async #join(): Promise<void> {
    const { dataId, recoveryMs } = this.#options;
    const join = () => this.#evaluate('join', { dataId, silenceMs: recoveryMs / 2 });
    for (const deadline = Date.now() + recoveryMs; Date.now() < deadline; await pause(RETRY_MS))
      if ((await this.#retrying(join, GIVE_UP_MS)) === 'true') return;
    await this.close();
    const message = `A controller with another dataDir is using Redis at ${describeAddress(this.#options)}.`;
    throw new StrideError('OTHER_DATA_DIRECTORY', message, {
      hint: 'Replicas must share one dataDir. A separate grid needs a redisKeyPrefix of its own.',
    });
  }

  async #run<Result>(operation: string, args: object, giveUpMs = GIVE_UP_MS): Promise<Result> {
    const send = async () => {
      if (this.#needsGreeting) {
        await this.#evaluate('greet', { silenceMs: this.#options.recoveryMs / 2 });
        this.#needsGreeting = false;
      }
      return this.#evaluate(operation, args);
    };
    return JSON.parse(String(await this.#retrying(send, giveUpMs)));
  }

  async #evaluate(operation: string, args: object): Promise<unknown> {
    const recoveryMs = this.#wasUsed ? this.#options.recoveryMs : 0;
    const rest = [...this.#keys, operation, JSON.stringify(args), this.#channel, recoveryMs];
    try {
      return await this.#client.evalsha(SCRIPT_SHA, this.#keys.length, ...rest);
    } catch (error) {
      if (!describeError(error).startsWith('NOSCRIPT')) throw error;
      return this.#client.eval(SCRIPT, this.#keys.length, ...rest);
    }
  }

  async #retrying<Result>(send: () => Promise<Result>, giveUpMs: number): Promise<Result> {
    for (const deadline = Date.now() + giveUpMs; ; await pause(RETRY_MS)) {
      try {
        const result = await send();
        this.#report(undefined);
        return result;
      } catch (cause) {
        const isRefusal = /^(ERR|NOPERM|WRONGTYPE|MOVED|CROSSSLOT)/.test(describeError(cause));
        const reason = this.#client.status === 'ready' ? describeError(cause) : 'the connection is down';
        const problem = `Redis at ${describeAddress(this.#options)} cannot be used: ${reason}.`;
        if (!this.#isClosed) this.#report(problem);
        if (isRefusal || this.#isClosed || Date.now() >= deadline)
          throw new StrideError('REDIS_UNAVAILABLE', problem, { cause });
      }
    }
  }

  #report(problem: string | undefined): void {
    if ((problem === undefined) !== (this.#problem === undefined)) this.#options.onProblem(problem);
    this.#problem = problem;
  }

  #emit(event: StoreEvent): void {
    for (const listener of this.#listeners) listener(event);
  }
}

function toView({ id, token: { group, error, maintenance, doomed }, ref, hold }: StoredView): TokenView {
  return { id, agent: JSON.parse(ref), groupKey: group, error, maintenance, doomed, hold: hold || undefined };
}

import { unknownToken } from '@stride/grid';
import type { Grid } from '@stride/grid';
import { selection, StrideError } from '@stride/protocol';
import { parseMessage } from '@stride/service';
import type { Reply, Server, WithId } from '@stride/service';
import { groupOfToken, stateOf } from '@stride/tokens';
import type { TokenFlags, TokenGroup, TokenView } from '@stride/tokens';
import { agentsOf } from '../grid-status.ts';

/** The `/grid` token routes that Step's remote Java clients call. Their ids arrive as bare text. */
export function addClientTokenRoutes(server: Server, grid: Grid): void {
  const { pool } = grid;
  const done = (reply: Reply) => reply.code(204).send();
  const change = async (id: string, flags: Partial<TokenFlags>) => {
    const token = await pool.update(id, flags);
    if (!token) throw unknownToken(id);
    return token;
  };

  server.get('/grid/agent/list', async () => agentsOf((await pool.list()).tokens));

  server.get('/grid/token/list', async () => {
    const { tokens, groups } = await pool.list();
    const byKey = new Map(groups.map((group) => [group.key, group]));
    return tokens.map((token) => {
      const group = byKey.get(token.groupKey);
      return recordOf(token, group && groupOfToken(token, group));
    });
  });

  server.post('/grid/token/select', async (request, reply) => {
    const { attributes, interests, matchTimeout, noMatchTimeout, tokenOwner } = parseMessage(selection, request.body);
    const hungUp = new AbortController();
    let onHangUp = () => hungUp.abort(new StrideError('HUNG_UP', 'The caller hung up.'));
    reply.raw.once('close', () => reply.raw.writableFinished || onHangUp());
    const startMs = performance.now();
    const grant = await pool.select({
      attributes: attributes ?? {},
      criteria: interests ?? {},
      owner: JSON.stringify(tokenOwner ?? null),
      isLeased: false,
      busyTimeoutMs: matchTimeout || Infinity,
      noMatchTimeoutMs: noMatchTimeout || Infinity,
      signal: hungUp.signal,
    });
    // A caller that never sees the answer cannot return the token.
    onHangUp = () => void pool.giveBack(grant);
    if (hungUp.signal.aborted) onHangUp();
    grid.emit('granted', performance.now() - startMs);
    return recordOf(
      { id: grant.tokenId, agent: grant.agent, hold: grant, error: false, maintenance: false },
      grant.group,
    );
  });

  server.post('/grid/token/return', async ({ body }, reply) => {
    await pool.giveBackById(idIn(body));
    return done(reply);
  });

  server.post('/grid/token/invalidate', async ({ body }, reply) => {
    await pool.update(idIn(body), { doomed: true });
    return done(reply);
  });

  server.post<WithId>('/grid/token/:id/error/add', async ({ params: { id }, body }, reply) => {
    const { hold } = await change(id, {});
    const errorMessage = typeof body === 'string' ? body.slice(0, 10_000) : '';
    await change(id, { error: JSON.stringify({ tokenWrapperOwner: JSON.parse(hold?.owner ?? 'null'), errorMessage }) });
    return done(reply);
  });

  server.delete<WithId>('/grid/token/:id/error', async ({ params: { id } }, reply) => {
    await change(id, { error: false });
    return done(reply);
  });

  server.delete<WithId>('/grid/token/:id/maintenance', async ({ params: { id } }, reply) => {
    // As on Step's grid, maintenance that is still only requested is not cancelled.
    if (!(await change(id, {})).hold) await grid.setMaintenance(id, false);
    return done(reply);
  });
}

/** Step's grid would keep the quotes of a real JSON string, and so lose the token. */
function idIn(body: unknown): string {
  return String(body)
    .trim()
    .replace(/^"(.*)"$/, '$1');
}

/** A Java reader rejects any other field. */
function recordOf(
  token: Pick<TokenView, 'id' | 'agent' | 'hold' | 'error' | 'maintenance'>,
  group: TokenGroup | undefined,
): object {
  const { id, agent, hold, error } = token;
  const { attributes = {}, patterns = {} } = group ?? {};
  return {
    token: { id, agentid: agent.agentId, attributes, selectionPatterns: patterns },
    agent,
    tokenHealth: { tokenWrapperOwner: null, errorMessage: null, ...(error && JSON.parse(error)), exception: null },
    state: stateOf(token),
    currentOwner: JSON.parse(hold?.owner ?? 'null'),
    attributes,
    interests: patterns,
  };
}

import { randomUUID } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { Client } from 'undici';
import { post } from './http.ts';

const PERIOD_MS = 5_000;
const LANES = 8;
const TOKENS_PER_AGENT = 10;

/** Agents that do nothing but register. With `hasIds` they add the two attributes that Step's Java agents add. */
export function startFleet(url, { hasIds }) {
  const heartbeats = [];
  const clients = Array.from({ length: LANES }, () => new Client(url));
  const fleet = { sent: 0, duePerSecond: () => (heartbeats.length * 1000) / PERIOD_MS, growTo, stop };
  let isBeating = true;

  const beating = clients.map(async (client, lane) => {
    for (let index = lane, lastMs = performance.now(), due = 0; isBeating; await pause(20)) {
      // A grid that falls behind gets fewer heartbeats, and no growing queue of them.
      due = Math.min(due + ((performance.now() - lastMs) * heartbeats.length) / PERIOD_MS / LANES, 100);
      lastMs = performance.now();
      for (; due >= 1 && isBeating; due--, fleet.sent++, index += LANES)
        await post(client, '/grid/register', heartbeats[index % heartbeats.length]);
    }
  });

  async function growTo(count) {
    let next = heartbeats.length;
    const register = async (client) => {
      while (next < count) {
        const body = heartbeatOf(next++, hasIds);
        await post(client, '/grid/register', body);
        heartbeats.push(body);
      }
    };
    await Promise.all(clients.map(register));
  }

  async function stop() {
    isBeating = false;
    await Promise.all(beating).finally(() => Promise.all(clients.map((client) => client.destroy())));
  }
  return fleet;
}

function heartbeatOf(index, hasIds) {
  const agentId = randomUUID();
  const common = { $agenttype: 'node', os: ['linux', 'windows'][index % 2], site: `site-${index % 25}` };
  const tokens = Array.from({ length: TOKENS_PER_AGENT }, () => randomUUID()).map((id) => ({
    id,
    agentid: agentId,
    attributes: { ...common, ...(hasIds && { $agentid: agentId, $tokenid: id }) },
    selectionPatterns: {},
  }));
  return JSON.stringify({ agentRef: { agentId, agentUrl: `http://127.0.0.1:9/${index}`, agentType: 'node' }, tokens });
}

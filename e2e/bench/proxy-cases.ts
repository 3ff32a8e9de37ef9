import assert from 'node:assert/strict';
import { randomBytes, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { DiskCache } from '../../libs/cache/src/index.ts';
import { writeFiles } from '../support/files.ts';
import { callBody } from '../support/mock-grid.ts';
import { memoryMb, ROOT, start, STRIDE, until } from '../support/processes.ts';
import { freePort } from '../support/servers.ts';
import { rate, timeMs } from './agent-driver.ts';
import { JSON_HEADERS } from './http.ts';
import { connectRaw, serveRaw } from './raw-http.ts';

const MB = 2 ** 20;
const CLIENTS = 8;
/** A JVM needs this long to reach its speed. */
const warmUpS = (peer, side) => (peer === 'stepProxy' && side === 'step' ? 15 : 2);
const PEERS = { stepProxy: "Step's proxy", bare: 'bare Node' };

/** Starts the side's proxy, and gives `use` its port and open connections to it. */
async function withProxy(
  { side, directory, grid, commands },
  { peer, agentUrl = 'http://127.0.0.1:9', clients = CLIENTS },
  use,
) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  writeFiles(directory, { 'proxy.json': { gridUrl: grid.url, gridProxyUrl: url } });
  const [command, ...args] =
    side === 'ours'
      ? [process.execPath, STRIDE, 'proxy', '-config=proxy.json']
      : peer === 'bare'
        ? [process.execPath, path.join(ROOT, 'e2e/bench/bare-server.mjs'), String(port), directory, agentUrl]
        : [...commands.stepProxy, '-config=proxy.json'];
  const run = start(command, args, { cwd: directory });
  try {
    (
      await until(
        () => connectRaw(port).catch(() => false),
        () => run.output,
      )
    ).close();
    const connections = await Promise.all(Array.from({ length: clients }, () => connectRaw(port)));
    return await use({ url, pid: run.pid, connections });
  } finally {
    run.child.kill('SIGKILL');
    await run.ended;
    grid.requests.length = 0;
  }
}

/** The last is more than the proxy keeps in memory. */
const SIZES = { '100 kB': 100 * 1024, '5 MB': 5 * MB, '200 MB': 200 * MB };

function cachedFiles(peer) {
  return {
    rows: Object.keys(SIZES).map((size) => [`Proxy: cached files of ${size} (${PEERS[peer]})`, 'MB/s']),
    peer,
    run: (context) =>
      withProxy(context, { peer }, async ({ url, connections }) => {
        const figures = [];
        for (const bytes of Object.values(SIZES).map((size) => randomBytes(size))) {
          const file = context.grid.addFile(bytes, { name: 'package.jar', type: 'file' });
          fs.writeFileSync(path.join(context.directory, file.id), bytes);
          const route = `/grid/file/${file.id}/1`;
          assert.ok(bytes.equals(Buffer.from(await (await fetch(url + route)).arrayBuffer())));
          const download = (connection) => connection.ask(route, bytes.length);
          await rate(connections, download, figures.length === 0 ? warmUpS(peer, context.side) : 2);
          figures.push((await rate(connections, download)) * (bytes.length / MB));
          file.bytes = undefined;
          assert.ok(file.downloads <= 1, 'The proxy does not cache.');
        }
        return figures;
      }),
  };
}

function relayedCalls(peer) {
  const reply = JSON.stringify({
    payload: { payload: { id: 1, text: 'x'.repeat(200) }, attachments: [] },
    attachments: [],
  });
  const call = JSON.stringify(callBody({ id: randomUUID(), version: '1' }, 'Echo', { id: 1 }));
  return {
    rows: [[`Proxy: relayed calls (${PEERS[peer]})`, '/s']],
    peer,
    async run(context) {
      const agent = await serveRaw(reply);
      return withProxy(context, { peer, agentUrl: agent.url }, async ({ url, connections }) => {
        const body = JSON.stringify({ agentRef: { agentId: 'a', agentUrl: agent.url }, tokens: [] });
        await (await fetch(`${url}/grid/register`, { method: 'POST', headers: JSON_HEADERS, body })).text();
        const route = `/127.0.0.1-${new URL(agent.url).port}/token/t/process`;
        let asked = 0;
        const relay = (connection) => (asked++, connection.ask(route, reply.length, call));
        await rate(connections, relay, warmUpS(peer, context.side));
        const figure = await rate(connections, relay);
        assert.ok(agent.answered >= asked, 'Some calls did not reach the agent.');
        return figure;
      });
    },
  };
}

const WAYS = { 'called directly': undefined, 'behind the proxy': 'inbound', 'outbound, behind the proxy': 'outbound' };

export const PROXY_CASES = [
  ...Object.keys(PEERS).flatMap((peer) => [cachedFiles(peer), relayedCalls(peer)]),
  {
    rows: [
      ['Proxy: a new file of 1 GB to 20 clients', 'ms'],
      ['Proxy: peak memory during that', 'MB'],
    ],
    peer: 'stepProxy',
    run: (context) =>
      withProxy(context, { peer: 'stepProxy', clients: 20 }, async ({ pid, connections }) => {
        const block = randomBytes(MB);
        const send = async (response) => {
          for (let count = 0; count < 1024; count++) await new Promise((resolve) => response.write(block, resolve));
          response.end();
        };
        const file = context.grid.addFile(undefined, { name: 'large.jar', type: 'file', faults: [send] });
        const ms = await timeMs(() =>
          Promise.all(connections.map(({ ask }) => ask(`/grid/file/${file.id}/1`, 1024 * MB))),
        );
        assert.equal(file.downloads, 1);
        return [ms, memoryMb(pid, 'VmHWM')];
      }),
  },
  ...Object.entries(WAYS).map(([way, agentConnection]) => ({
    rows: [
      [`Proxy: calls of a real agent ${way}`, '/s'],
      ['  returning a 1 MiB attachment', '/s'],
    ],
    peer: 'none',
    run: (context) =>
      withProxy(context, { clients: 0 }, async ({ url }) => {
        const project = context.grid.addProject(context.projects.usual);
        const { tokens } = await context.agent({
          capacity: 4,
          ...(agentConnection && { gridHost: url, agentConnection }),
        });
        await Promise.all(tokens.map((token) => token.reserve()));
        const callRate = (keyword) => rate(tokens, (token) => token.call(project, keyword, { skipNpmInstall: 'true' }));
        await callRate('Echo');
        return [await callRate('Echo'), await callRate('Attach')];
      }),
  })),
  {
    rows: [
      ['Cache: opening 100,000 entries', 'ms'],
      ['Cache: opening them after a kill', 'ms'],
      ['Cache: lookups among 100 entries', '/s'],
      ['Cache: lookups of those among 100,000', '/s'],
      ['Cache: lookups of any among 100,000', '/s'],
    ],
    peer: 'none',
    once: true,
    async run({ directory }) {
      const open = () =>
        DiskCache.open({
          directory,
          timeToLiveMs: () => Infinity,
          sweepEveryMs: 1e9,
          maxBytes: Infinity,
          onError: assert.fail,
        });
      const names = [];
      const growTo = async (shelf, count) => {
        const fill = async (folder) => (
          fs.writeFileSync(`${folder}/content`, 'x'),
          { meta: { name: 'package.jar', sha256: 'f'.repeat(64) }, contentName: randomUUID() }
        );
        while (names.length < count)
          (await shelf.acquire(names[names.push(JSON.stringify([randomUUID(), '1'])) - 1], fill)).release();
      };
      let turn = 0;
      const lookups = (shelf, among) => rate([0], () => shelf.find(names[(turn++ * 7919) % among]).release());
      let cache = await open();
      await growTo(cache.shelf('file'), 100);
      const amongFew = await lookups(cache.shelf('file'), 100);
      await growTo(cache.shelf('file'), 100_000);
      await cache.close();
      fs.rmSync(path.join(directory, 'stride-cache-v1/listing.json'));
      const afterKillMs = await timeMs(async () => (cache = await open()));
      await cache.close();
      const openMs = await timeMs(async () => (cache = await open()));
      const figures = [
        openMs,
        afterKillMs,
        amongFew,
        await lookups(cache.shelf('file'), 100),
        await lookups(cache.shelf('file'), 100_000),
      ];
      await cache.close();
      return figures;
    },
  },
];

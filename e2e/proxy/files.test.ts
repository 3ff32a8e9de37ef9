import { createHash, randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { BASICS } from '../support/agent-fixture.ts';
import { findFiles, zip } from '../support/files.ts';
import { start, STRIDE, until } from '../support/processes.ts';
import { test } from '../support/proxy-fixture.ts';
import { canMount, withSmallDisk } from '../support/small-disk.ts';
import { startWire } from '../support/wire.ts';

const MB = 2 ** 20;
const PLAIN = { name: 'data.jar', type: 'file' };
const checksumOf = (bytes) => `sha-256=:${createHash('sha256').update(bytes).digest('base64')}:`;
/** As Step sends a file: without its size. */
const chunked = (response, bytes) => response.write(bytes, () => response.end());
const isWhole = ({ status, isComplete, bytes }, file) => status === 200 && isComplete && bytes.equals(file.bytes);
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** A download that stops halfway, until the test goes on with `upstream.response`. */
function halting(grid, bytes, { headers = {}, ...options } = {}) {
  const upstream = {};
  const halt = (response) =>
    (upstream.response = response.writeHead(200, headers)).write(bytes.subarray(0, bytes.length / 2));
  return [grid.addFile(bytes, { ...PLAIN, ...options, faults: [halt] }), upstream];
}

/** Starts downloads, and resolves once each has some bytes. */
async function startReaders(proxy, file, count) {
  const served = new Set();
  const answers = times(count, (index) => proxy.download(file, { onData: () => served.add(index) }));
  await until(() => served.size === count);
  return answers;
}

test('any number of requests cause one download, and all are served while it arrives', async ({ grid, startProxy }) => {
  const proxy = await startProxy();
  const [file, upstream] = halting(grid, randomBytes(2 * MB));
  const answers = [...(await startReaders(proxy, file, 15)), ...(await startReaders(proxy, file, 5))];
  // One that leaves, and one that does not read, hold nobody up.
  await proxy.download(file, { onData: (_, response) => response.destroy() });
  void proxy.download(file, { onData: (_, response) => response.pause() });
  upstream.response.end(file.bytes.subarray(MB));
  for (const answer of [...(await Promise.all(answers)), await proxy.download(file)]) {
    expect(isWhole(answer, file)).toBe(true);
    expect(answer.headers['content-disposition']).toBe('attachment; filename = data.jar; type = file');
  }
  expect(file.downloads).toBe(1);
  expect([await proxy.metric('stride_cache_bytes'), await proxy.metric('stride_cache_entries')]).toEqual([2 * MB, 1]);
});

const archive = zip({ data: randomBytes(MB) });
test.for([
  ['is cut', {}, (response) => response.destroy()],
  ['falls silent', {}, () => {}],
  ['is a folder whose zip ends early', { type: 'dir' }, (response) => response.end()],
  [
    'has the right length and a wrong checksum',
    { headers: { 'content-length': archive.length, 'repr-digest': checksumOf(archive) } },
    (response) => response.end(Buffer.alloc(Math.ceil(archive.length / 2))),
  ],
])('a download that %s resets its readers, and is not kept', async ([, options, fail], { grid, startProxy }) => {
  const proxy = await startProxy({ gridReadTimeout: 1_500 });
  const [file, upstream] = halting(grid, archive, options);
  const answers = await startReaders(proxy, file, 3);
  fail(upstream.response);
  for (const { isComplete, bytes } of await Promise.all(answers))
    expect([isComplete, bytes.length < archive.length]).toEqual([false, true]);
  expect(isWhole(await proxy.download(file), file)).toBe(true);
  expect(file.downloads).toBe(2);
});

test('the cache survives a kill, and serves what it has while the grid is down', async ({ dir, grid, startProxy }) => {
  let proxy = await startProxy();
  const kept = times(3, (index) => grid.addFile(randomBytes(index * 700_000), PLAIN));
  const [half] = halting(grid, randomBytes(MB));
  for (const file of kept) await proxy.download(file);
  await startReaders(proxy, half, 1);
  proxy = await proxy.restart('SIGKILL', grid.close);
  for (const file of kept) expect(isWhole(await proxy.download(file), file)).toBe(true);
  await expect.poll(() => findFiles(dir, /\/content$/)).toHaveLength(3);
  // Step's agents try again after a cut, and never after a status.
  expect(await proxy.download(half)).toMatchObject({ status: undefined });
  expect((await proxy.download(half, { headers: { te: 'trailers' } })).text).toMatch(/in 4 attempts: .*ECONNREFUSED/);
});

test("the grid's refusal passes through, and a page that is no file does not", async ({ grid, startProxy }) => {
  const proxy = await startProxy({ gridMaxRetries: 0 });
  const page = (response) => response.removeHeader('content-disposition') ?? response.end('<html>');
  const file = grid.addFile(archive, { faults: [(response) => response.writeHead(401).end(), page] });
  const statuses = [];
  for (const wanted of [{ id: 'unknown', version: '1' }, { id: '..', version: '1' }, file, file, file])
    statuses.push((await proxy.download(wanted)).status);
  expect(statuses).toEqual([500, 400, 401, undefined, 200]);
});

test.for([
  ['changed', (file) => fs.writeFileSync(file, 'x', { flag: 'r+' }), false],
  ['cut short', (file) => fs.truncateSync(file, 9), true],
  ['deleted', (file) => fs.rmSync(file), true],
])('a cached file that was %s never passes for whole', async ([, damage, isNextWhole], { dir, grid, startProxy }) => {
  const proxy = await startProxy();
  const file = grid.addFile(archive);
  await proxy.download(file);
  await sleep(20);
  damage(findFiles(dir, /\/content$/)[0]);
  expect((await proxy.download(file)).isComplete).toBe(isNextWhole);
  expect(isWhole(await proxy.download(file), file)).toBe(true);
});

test('equal content is stored once, and each id keeps its own name', async ({ grid, startProxy }) => {
  const proxy = await startProxy();
  for (const name of ['a.zip', 'a.zip', 'b.zip'])
    expect((await proxy.download(grid.addFile(archive, { name }))).headers['content-disposition']).toContain(name);
  expect(await proxy.metric('stride_cache_entries')).toBe(2);
});

describe('between our own services', () => {
  test("a download has a checksum, also while it arrives from Step's grid, and can be resumed", async ({
    grid,
    startProxy,
  }) => {
    const proxy = await startProxy();
    const file = grid.addFile(archive, { faults: [chunked] });
    expect((await proxy.download(file, { headers: { te: 'trailers' } })).trailers['repr-digest']).toBe(
      checksumOf(archive),
    );
    const rest = await proxy.download(file, { headers: { range: 'bytes=1000-' } });
    expect(rest).toMatchObject({ status: 206, headers: { 'repr-digest': checksumOf(archive) } });
    expect(rest.bytes.equals(archive.subarray(1000))).toBe(true);
    expect(isWhole(await proxy.download(file, { headers: { range: `bytes=${archive.length}-` } }), file)).toBe(true);
  });

  test.for([
    ['cached', {}],
    ['too large to cache', { fileManagerConfiguration: { maxSizeMb: 1 } }],
  ])(
    'a file that is %s gets over links that are cut again and again',
    async ([, settings], { grid, startProxy, startAgent }) => {
      const outer = await startProxy();
      const project = grid.addProject({ 'keywords/k.js': BASICS, data: randomBytes(6 * MB) });
      await outer.download(project);
      const upper = Object.assign(await startWire(outer.url), { cutAfterBytes: 0.7 * MB });
      const inner = await startProxy({ ...settings, gridUrl: upper.url, workingDir: 'inner' });
      const lower = Object.assign(await startWire(inner.url), { cutAfterBytes: 0.6 * MB });
      const agent = await startAgent({ fileServerHost: lower.url });
      expect((await agent.token(project).call('Echo', { a: 1 })).payload).toEqual({ a: 1 });
      expect(lower.bytesBack).toBeLessThan(12 * MB);
    },
  );

  test.for([
    ['a wrong checksum', (response, bytes) => response.setHeader('repr-digest', checksumOf('other')).end(bytes)],
    [
      'a cut, after which other bytes come',
      (response, bytes) =>
        response
          .setHeader('accept-ranges', 'bytes')
          .write(Buffer.alloc(bytes.length >> 1), () => setTimeout(() => response.destroy(), 100)),
    ],
  ])('an agent downloads again after %s', async ([name, fault], { grid, callOnce }) => {
    const project = grid.addProject(BASICS, { faults: [fault] });
    expect((await callOnce(project, 'Echo', { a: 1 })).payload).toEqual({ a: 1 });
    expect(project.downloads).toBe(name === 'a wrong checksum' ? 2 : 3);
  });
});

test('maxSizeMb evicts the least recently used, and nothing for a file that could not fit', async ({
  grid,
  startProxy,
}) => {
  const proxy = await startProxy({ fileManagerConfiguration: { maxSizeMb: 2.5 } });
  const [a, b, c, huge] = [1, 1, 1, 3].map((size) => grid.addFile(randomBytes(size * MB), PLAIN));
  for (const file of [a, b, a, c, huge, a, c, b]) expect(isWhole(await proxy.download(file), file)).toBe(true);
  expect([a, b, c, huge].map(({ downloads }) => downloads)).toEqual([1, 2, 1, 1]);
  expect(await proxy.metric('stride_cache_events_total{event="evictions"}')).toBe(2);
});

test('a file of unknown size that is too large leaves most of the cache, and one that fits is cached next time', async ({
  grid,
  startProxy,
}) => {
  const proxy = await startProxy({ fileManagerConfiguration: { maxSizeMb: 12.5 } });
  const small = times(12, () => grid.addFile(randomBytes(MB), PLAIN));
  const [huge, large] = [20, 8].map((size) =>
    grid.addFile(randomBytes(size * MB), { ...PLAIN, faults: times(9, () => chunked) }),
  );
  for (const file of [...small, huge, huge, huge, ...small.slice(3)])
    expect(isWhole(await proxy.download(file), file)).toBe(true);
  expect(small.map(({ downloads }) => downloads)).toEqual(times(12, () => 1));
  for (const file of times(4, () => large)) expect(isWhole(await proxy.download(file), file)).toBe(true);
  expect(large.downloads).toBe(2);
});

test('a second proxy on one folder says at once what it waits for, and takes over', async ({
  launchProxy,
  startProxy,
}) => {
  const first = await startProxy();
  const second = launchProxy();
  await second.printed(new RegExp(`in use by process ${first.pid}. Waiting up to 10 s`));
  first.child.kill();
  await second.printed(/listens at/);
});

describe.runIf(canMount)('on a volume of 8 MB', () => {
  test.for([
    ['default settings, sizes known', {}, []],
    ['default settings, sizes unknown', {}, times(9, () => chunked)],
    ['minFreeDiskMb 0, sizes unknown', { minFreeDiskMb: 0 }, times(9, () => chunked)],
  ])(
    'with %s, over ten times its size passes with no failed transfer',
    async ([, fileManagerConfiguration, faults], { dir, grid, startProxy }) => {
      const proxy = await startProxy({ fileManagerConfiguration }, { prefix: withSmallDisk(`${dir}/proxy`) });
      const sizes = times(36, (index) => (index % 12 === 5 ? 11 : 0.1 + ((index * 7) % 10) / 3));
      const queue = sizes
        .map((size) => grid.addFile(randomBytes(Math.floor(size * MB)), { ...PLAIN, faults: [...faults] }))
        .values();
      const lane = async () => {
        for (const file of queue)
          for (const answer of await Promise.all(times(3, () => proxy.download(file))))
            expect(isWhole(answer, file)).toBe(true);
      };
      await Promise.all(times(3, lane));
      expect(sizes.reduce((a, b) => a + b)).toBeGreaterThan(80);

      const next = grid.addFile(randomBytes(2 * MB), PLAIN);
      for (let count = 0; count < 2; count++) await proxy.download(next);
      expect(next.downloads).toBe(1);
    },
  );

  test('another program that fills it, even during a download, fails no transfer', async ({
    dir,
    grid,
    startProxy,
  }) => {
    const proxy = await startProxy({}, { prefix: withSmallDisk(`${dir}/proxy`) });
    const other = `/proc/${proxy.pid}/root${dir}/proxy/other`;
    const [file, upstream] = halting(grid, randomBytes(4 * MB), { headers: { 'content-length': 4 * MB } });
    const answers = await startReaders(proxy, file, 3);
    expect(() => fs.writeFileSync(other, Buffer.alloc(9 * MB))).toThrow('ENOSPC');
    upstream.response.end(file.bytes.subarray(2 * MB));
    for (const answer of await Promise.all(answers)) expect(isWhole(answer, file)).toBe(true);

    expect(() => fs.writeFileSync(other, Buffer.alloc(9 * MB))).toThrow('ENOSPC');
    const [whileFull, afterwards] = times(2, () => grid.addFile(randomBytes(MB), PLAIN));
    expect((await proxy.register('http://localhost:1')).status).toBe(204);
    expect(isWhole(await proxy.download(whileFull), whileFull)).toBe(true);
    fs.rmSync(other);
    for (let count = 0; count < 2; count++) await proxy.download(afterwards);
    expect(afterwards.downloads).toBe(1);
  });
});

describe('stride cache', () => {
  const stride = (cwd, ...args) => start(process.execPath, [STRIDE, 'cache', ...args], { cwd }).ended;
  const totals = ({ stdout }) =>
    Object.fromEntries(JSON.parse(stdout).components.map(({ component, mb }) => [component, mb]));

  test("status measures a running proxy's cache, and estimate can start from it", async ({ dir, grid, startProxy }) => {
    const proxy = await startProxy();
    for (const [name, size] of [
      ['shop.jar', 1],
      ['shop.jar', 1],
      ['shop.jar', 2],
      ['bank.jar', 4],
    ])
      await proxy.download(grid.addFile(randomBytes(size * MB), { name, type: 'file' }));
    const { stdout } = await stride(dir, 'status', 'proxy');
    expect(stdout).toMatch(/8 MB in 4 entries.*shop.jar +3 +4 MB +0 min ago.*Measured: P = 2, S = 2 MB, V = 2\n/s);
    expect(totals(await stride(dir, 'estimate', '--from=proxy', '--versions=10', '--json')).Proxy).toBe(60);
    expect(await stride(dir, 'status', 'nowhere')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('has no cache'),
    });
  });

  test("estimate follows the sizing guide's formula", async ({ dir }) => {
    const example = ['estimate', '--packages=40', '--sizeMb=80', '--versions=3'];
    expect((await stride(dir, ...example)).stdout).toMatch(/Proxy +14,400 MB +cache: 40 x 80 MB x 3 x 1.5 = 14,400 MB/);
    const more =
      '--json --headroom=30% --durableDataMb=500 --agentPackages=10 --sessions=4 --projectMb=300 --projectsPerToken=2 --windowsPerRestart=7';
    expect(totals(await stride(dir, ...example, ...more.split(' ')))).toEqual({
      Controller: 12_480 + 500,
      Proxy: 12_480,
      'Stride agent': 2 * 3_120 + 10 * 220 * 1.3 + 4 * 80,
      'Step Java agent': 3_120,
      'Step Java agent, forked': 3_120 + 4 * 80,
      'Step Node.js agent': 7 * 3_120 + 4 * 2 * 300,
      'Step .NET agent': 7 * 3_120,
    });
    for (const args of [['estimate'], [...example, '--sizeMb=80MB']]) expect((await stride(dir, ...args)).code).toBe(2);
  });
});

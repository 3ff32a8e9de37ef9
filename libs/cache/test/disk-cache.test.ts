import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { DiskCache } from '../src/index.ts';

const root = fs.mkdtempSync(path.join(os.tmpdir(), 'stride-test-'));
afterAll(() => fs.rmSync(root, { recursive: true, force: true }));

function open(options = {}) {
  const { directory = fs.mkdtempSync(path.join(root, 'cache-')) } = options;
  const onError = (error) => expect.unreachable(error);
  const defaults = { timeToLiveMs: () => Infinity, sweepEveryMs: 60_000, maxBytes: Infinity, minFreeBytes: 0, onError };
  return DiskCache.open({ ...defaults, ...options, directory }).then((cache) => ({
    cache,
    shelf: cache.shelf('file'),
    directory,
  }));
}

const writing = (text, contentName) => async (directory) => {
  await fs.promises.writeFile(path.join(directory, 'content'), text);
  return { meta: { text }, contentName };
};
const read = (lease) => fs.readFileSync(path.join(lease.directory, 'content'), 'utf8');
const entriesOnDisk = (directory) =>
  fs.readdirSync(path.join(directory, 'stride-cache-v1')).filter((name) => /^\w{20}$/.test(name));

test('one fill serves all who wait, even with a time to live of 0, and the entry goes with the last of them', async () => {
  const { cache, shelf, directory } = await open({ timeToLiveMs: () => 0 });
  const use = async () => {
    const lease = await shelf.acquire('a', writing('x'));
    const text = read(lease);
    lease.release();
    return text;
  };
  expect(await Promise.all([use(), use(), use()])).toEqual(['x', 'x', 'x']);
  await cache.close();
  expect([cache.counts.misses, entriesOnDisk(directory)]).toEqual([1, []]);
});

test('a failed fill rejects every waiter, leaves nothing, and is not remembered', async () => {
  const { shelf, directory } = await open();
  const failing = async (folder) => {
    await writing('half')(folder);
    throw new Error('cut');
  };
  const outcomes = await Promise.allSettled([shelf.acquire('a', failing), shelf.acquire('a', failing)]);
  expect(outcomes.map(({ reason }) => reason.message)).toEqual(['cut', 'cut']);
  expect(entriesOnDisk(directory)).toEqual([]);
  expect(read(await shelf.acquire('a', writing('whole')))).toBe('whole');
});

test('equal content is stored once, and its aliases survive a restart', async () => {
  const { cache, shelf, directory } = await open();
  for (const name of ['v1', 'v2']) (await shelf.acquire(name, writing('same', 'hash'))).release();
  await cache.close();
  const again = await open({ directory });
  expect([again.shelf.find('v1').meta, read(again.shelf.find('v2')), entriesOnDisk(directory).length]).toEqual([
    { text: 'same' },
    'same',
    1,
  ]);
});

test('a start removes what a kill left half made, and nothing that the cache did not create', async () => {
  const { cache, shelf, directory } = await open();
  const [unmarked, cutMarker] = await Promise.all(['a', 'b'].map((name) => shelf.acquire(name, writing(name))));
  await cache.close();
  fs.renameSync(`${unmarked.directory}.json`, `${unmarked.directory}.json.tmp`);
  fs.truncateSync(`${cutMarker.directory}.json`, 9);
  for (const file of ['notes.txt', 'stride-cache-v1/notes.txt']) fs.writeFileSync(path.join(directory, file), 'mine');
  const again = await open({ directory });
  expect([again.shelf.find('a'), again.shelf.find('b')]).toEqual([undefined, undefined]);
  await again.cache.close();
  expect(
    fs
      .readdirSync(directory, { recursive: true })
      .filter((name) => !name.includes('.stride-owners'))
      .toSorted(),
  ).toEqual(['notes.txt', 'stride-cache-v1', 'stride-cache-v1/notes.txt']);
});

test('a second owner is refused by name', async () => {
  const { directory } = await open();
  await expect(open({ directory })).rejects.toThrow(`The cache in ${directory} is in use by process ${process.pid}.`);
});

test('idle time counts across a restart', async () => {
  const { cache, shelf, directory } = await open();
  const [old, recent] = await Promise.all(['old', 'recent'].map((name) => shelf.acquire(name, writing(name))));
  await cache.close();
  fs.utimesSync(`${old.directory}.json`, 1, 1);
  const again = await open({ directory, timeToLiveMs: () => 3_600_000 });
  expect([again.shelf.find('old'), again.shelf.find('recent').directory]).toEqual([undefined, recent.directory]);
});

test('too little free disk evicts what is not in use', async () => {
  const { shelf } = await open({ minFreeBytes: Number.MAX_SAFE_INTEGER });
  const pinned = await shelf.acquire('pinned', writing('x'));
  (await shelf.acquire('unused', writing('y'))).release();
  await shelf.acquire('next', writing('z'));
  expect([shelf.find('unused'), read(pinned)]).toEqual([undefined, 'x']);
});

test('under any operations, leased entries stay whole, the limit holds, and the disk matches the books', async () => {
  const LIMIT = 10;
  const name = fc.constantFrom('a', 'bb', 'ccc', 'dddd', 'eeeee', 'ffffff');
  const operation = fc.record({
    kind: fc.constantFrom('acquire', 'acquire', 'release', 'release', 'discard', 'restart'),
    name,
    index: fc.nat(),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(operation, { maxLength: 40, size: 'max' }), async (operations) => {
      let current = await open({ maxBytes: LIMIT });
      const { directory } = current;
      const leases = [];
      for (const { kind, name, index } of [...operations, { kind: 'restart' }]) {
        if (kind === 'acquire') leases.push({ name, lease: await current.shelf.acquire(name, writing(name)) });
        if (kind === 'release') leases.splice(index % leases.length, 1)[0]?.lease.release();
        if (kind === 'discard') leases[index % leases.length]?.lease.discard();
        if (kind === 'restart') {
          for (const { lease } of leases.splice(0)) lease.release();
          const { bytes, entries } = current.cache.usage;
          await current.cache.close();
          expect(entriesOnDisk(directory)).toHaveLength(entries);
          current = await open({ directory, maxBytes: LIMIT });
          expect(current.cache.usage).toMatchObject({ bytes, entries });
        }
        for (const { name: expected, lease } of leases) expect(read(lease)).toBe(expected);
        const pinnedBytes = [...new Map(leases.map((one) => [one.lease.directory, one.name.length])).values()].reduce(
          (a, b) => a + b,
          0,
        );
        expect(current.cache.usage.bytes).toBeLessThanOrEqual(Math.max(LIMIT, pinnedBytes));
      }
      await current.cache.close();
    }),
    { seed: 1, numRuns: 60 },
  );
});

test('a large cache starts from the listing of its last stop, once, and from its markers if that is cut short', async () => {
  const directory = fs.mkdtempSync(path.join(root, 'cache-'));
  let { cache, shelf } = await open({ directory });
  for (let n = 0; n < 1_000; n++) (await shelf.acquire(`n${n}`, writing(String(n)))).release();
  const listing = path.join(directory, 'stride-cache-v1/listing.json');
  for (const bytesKept of [Infinity, 500]) {
    await cache.close();
    fs.truncateSync(listing, Math.min(bytesKept, fs.statSync(listing).size));
    ({ cache, shelf } = await open({ directory }));
    expect([cache.usage.entries, read(shelf.find('n7')), fs.existsSync(listing)]).toEqual([1_000, '7', false]);
  }
  await cache.close();
});

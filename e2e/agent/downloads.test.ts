// Downloads and archives. F31, F32 and so on number the fault cases.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { BASICS, test } from '../support/agent-fixture.ts';
import { findFiles, zip } from '../support/files.ts';
import { startMockGrid } from '../support/mock-grid.ts';

const FILES = { 'package.json': {}, 'keywords/k.js': BASICS };
const status = (code) => (response) => response.writeHead(code).end();
const reset = (response, bytes) => response.write(bytes.subarray(0, 50), () => response.destroy());
const stall = (response, bytes) => response.write(bytes.subarray(0, 50));
const short = (response, bytes) =>
  response.setHeader('content-length', bytes.length).write(bytes.subarray(0, 50), () => response.socket.end());
const cutAt = (offsetOf) => (response, bytes) => response.end(bytes.subarray(0, offsetOf(bytes)));
const times = (count, fault) => Array.from({ length: count }, () => fault);
const trickle = (everyMs) => async (response, bytes) => {
  const size = Math.ceil(bytes.length / 8);
  for (let at = 0; at < bytes.length; at += size, await sleep(everyMs)) response.write(bytes.subarray(at, at + size));
  response.end();
};

describe('downloads', () => {
  test.for([
    ['F31 a 404', [status(404)], /in 1 attempt: the grid answered HTTP 404/],
    ['F31 a 500', [status(500)], /in 1 attempt: the grid answered HTTP 500/],
    ['F36 resets that outlast the retries', times(4, reset), /in 4 attempts: other side closed/],
    [
      'F38 a zip cut between two entries',
      times(
        4,
        cutAt((bytes) => bytes.indexOf('PK\x03\x04', 1)),
      ),
      /in 4 attempts: The file is not a zip archive, or is cut short/,
    ],
    [
      'F40 a web page',
      times(4, (response) => response.end('<html>Sign in</html>')),
      /in 4 attempts: The file is not a zip archive/,
    ],
  ])(
    '%s fails the call with its cause (F32), and the next call recovers',
    async ([, faults, cause], { grid, startAgent }) => {
      const project = grid.addProject(BASICS, { id: 'shop', version: '7', faults: [...faults] });
      const session = await (await startAgent()).reserve(project);
      const { error } = await session.call('Echo');
      expect(error).toMatch(/^Could not download file shop version 7 from http.*\[DOWNLOAD_FAILED\]$/);
      expect(error).toMatch(cause);
      expect(project.downloads).toBe(faults.length);
      expect((await session.call('Echo')).error).toBeUndefined();
    },
  );

  test.for([
    ['F33 its error', (response) => response.writeHead(503).end(), expect.stringContaining('HTTP 503')],
    ['F34 its result', (response, bytes) => response.end(bytes), undefined],
  ])('three calls that wait for one download all get %s', async ([, answer, error], { grid, startAgent }) => {
    const project = grid.addProject(BASICS, { faults: [(...args) => setTimeout(answer, 1_000, ...args)] });
    const agent = await startAgent();
    const results = await Promise.all([0, 1, 2].map((index) => agent.token(project, index).call('Echo')));
    expect([results.map((result) => result.error), project.downloads]).toEqual([[error, error, error], 1]);
  });

  test.for([
    ['F35 a reset', reset],
    ['F35 a stall', stall],
    ['F35 a body short of its length', short],
    ['F37 a zip cut inside an entry', cutAt(() => 120)],
  ])('%s is retried', async ([, fault], { grid, startAgent }) => {
    const project = grid.addProject(BASICS, { faults: [fault] });
    const { error } = await (await startAgent({ gridReadTimeout: 1_000 })).token(project).call('Echo');
    expect([error, project.downloads]).toEqual([undefined, 2]);
  });

  test('gridReadTimeout limits silence, not the whole download, and gridMaxRetries may be 0', async ({
    grid,
    startAgent,
  }) => {
    const agent = await startAgent({ gridReadTimeout: 1_000, gridMaxRetries: 0 });
    expect((await agent.token(grid.addProject(BASICS, { faults: [trickle(300)] })).call('Echo')).error).toBeUndefined();
    expect((await agent.token(grid.addProject(BASICS, { faults: [stall] })).call('Echo')).error).toContain(
      'in 1 attempt: no data came for 1000 ms (gridReadTimeout)',
    );
  });

  test('files come from fileServerHost, which is tried again after gridRetryDelayMs while it is down', async ({
    startAgent,
    onTestFinished,
  }) => {
    const { port, url, close } = await startMockGrid();
    await close();
    const agent = await startAgent({ fileServerHost: url, gridRetryDelayMs: 1_000, gridMaxRetries: 10 });
    const call = agent.token({ id: 'shop', version: '1' }).call('Echo');
    await sleep(300);
    const fileServer = await startMockGrid(port);
    onTestFinished(fileServer.close);
    fileServer.addProject(BASICS, { id: 'shop' });
    expect((await call).error).toBeUndefined();
  });

  test('F50 a call answers by its deadline during a download, and its keyword never starts', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const session = await (await startAgent()).reserve(grid.addProject(BASICS, { faults: [trickle(250)] }));
    const { error } = await session.call('Sleep', { started: `${dir}/started` }, { timeoutMs: 600 });
    expect(error).toBe('Keyword execution timed out after 500ms while downloading the keyword project');
    expect([(await session.call('Echo')).error, fs.existsSync(`${dir}/started`)]).toEqual([undefined, false]);
  });

  test.for([
    ['F42', { name: '../../../../escaped.zip' }],
    ['F43', { id: '../../../escaped', version: '../1' }],
    ['F44', { id: 'a#b?c%20d é日', version: '1 2' }],
  ])('%s a name or id such as %j is never a path', async ([, options], { dir, grid, startAgent }) => {
    const agent = await startAgent({ workingDir: 'a/b/c/d/work' });
    const { payload } = await agent.token(grid.addProject(BASICS, options)).call('Pid');
    expect(payload.cwd).toContain(path.join(dir, 'a/b/c/d/work'));
    expect(findFiles(dir, /escaped/)).toEqual([]);
  });

  test('F45 ids and versions that join to the same text are different files', async ({ grid, startAgent }) => {
    const agent = await startAgent();
    for (const [id, version] of [
      ['ab', '12'],
      ['ab1', '2'],
    ]) {
      expect(
        (await agent.token(grid.addProject({ ...FILES, id }, { id, version })).call('Read', { file: 'id' })).payload
          .text,
      ).toBe(id);
    }
  });
});

describe('archives', () => {
  test('F39 a wrong checksum names the entry, and the next call downloads again', async ({ grid, startAgent }) => {
    const bytes = zip({ ...FILES, 'price.txt': '100 francs' }, { 'price.txt': { stored: true } });
    const damage = (response) =>
      response.end(Buffer.from(bytes.toString('latin1').replace('100 francs', '900 francs'), 'latin1'));
    const token = (await startAgent()).token(grid.addFile(bytes, { faults: [damage] }));
    expect((await token.call('Read', { file: 'price.txt' })).error).toContain(
      "The archive entry 'price.txt' is damaged: its checksum is wrong.",
    );
    expect((await token.call('Read', { file: 'price.txt' })).payload.text).toBe('100 francs');
  });

  test('F41 an entry that leaves the folder refuses the archive', async ({ dir, grid, startAgent }) => {
    const agent = await startAgent();
    for (const name of ['../escaped', 'a/../../escaped', `${dir}/escaped`]) {
      expect((await agent.token(grid.addFile(zip({ ...FILES, [name]: 'x' }))).call('Echo')).error).toContain(
        `The archive entry '${name}' points outside the archive.`,
      );
    }
    expect(findFiles(dir, /escaped/)).toEqual([]);
  });

  test('F46 a script stays executable, for installs and for keywords', async ({ grid, callOnce }) => {
    const files = {
      'package.json': { scripts: { postinstall: './tool.sh' } },
      'tool.sh': '#!/bin/sh\necho ran',
      'keywords/k.js':
        "exports.K = (i, output) => output.add('said', String(require('child_process').execFileSync('./tool.sh')));",
    };
    expect((await callOnce(grid.addFile(zip(files, { 'tool.sh': { mode: 0o100755 } })), 'K')).payload).toEqual({
      said: 'ran\n',
    });
  });

  test('F47 a link inside the project is restored, and one that leaves it is refused', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const agent = await startAgent();
    const read = (links) => {
      const options = Object.fromEntries(Object.keys(links).map((name) => [name, { mode: 0o120777 }]));
      const file = grid.addFile(zip({ ...FILES, 'node_modules/tool/cli.js': 'target', ...links }, options));
      return agent
        .token(file)
        .call('Read', { file: Object.keys(links).at(-1) }, { properties: { skipNpmInstall: 'true' } });
    };
    expect((await read({ 'node_modules/.bin/tool': '../tool/cli.js' })).payload).toEqual({ text: 'target' });
    expect((await read({ current: 'built-later' })).error).toContain('ENOENT');
    expect(findFiles(dir, /cache-v1\/\w+\/current$/)).toHaveLength(1);
    for (const links of [
      { out: '../..' },
      { out: dir },
      { 'a/here': '..', out: 'a/here/..' },
      { 'a/here': '..', 'a/here/out': '..' },
    ]) {
      expect((await read(links)).error).toMatch(/out' points outside the archive|The archive is damaged: EEXIST/);
    }
  });

  test('F48 a UTF-8 name without its flag is read as UTF-8', async ({ grid, callOnce }) => {
    const file = grid.addFile(zip({ ...FILES, 'größe 日本.txt': 'x' }, { 'größe 日本.txt': { flags: 0 } }));
    expect((await callOnce(file, 'Read', { file: 'größe 日本.txt' })).payload).toEqual({ text: 'x' });
  });

  test('F49 expanded size and entry count have limits', async ({ grid, startAgent }) => {
    const agent = await startAgent({ fileManagerConfiguration: { maxUnpackedSizeMb: 10, maxUnpackedEntries: 3 } });
    const errorOf = async (more) => (await agent.token(grid.addFile(zip({ ...FILES, ...more }))).call('Echo')).error;
    expect(await errorOf({ zeros: Buffer.alloc(11 * 2 ** 20) })).toContain(
      'expands to more than 10 MB. Raise maxUnpackedSizeMb',
    );
    expect(await errorOf({ a: '', b: '' })).toContain('has more than 3 entries');
    expect(await errorOf({ a: '' })).toBeUndefined();
  });
});

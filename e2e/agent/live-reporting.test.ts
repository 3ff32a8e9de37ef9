import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { expect } from 'vitest';
import { WebSocketServer } from 'ws';
import { BASICS, test as base } from '../support/agent-fixture.ts';
import { memoryMb } from '../support/processes.ts';
import { serve } from '../support/servers.ts';

/** The REST port of a controller. */
const test = base.extend({
  controller: async ({}, use) => {
    const controller = { posts: [], uploads: [], status: 204, refusal: undefined };
    const http = await serve((request, response, body) => {
      controller.posts.push({
        url: request.url,
        authorization: request.headers.authorization,
        items: JSON.parse(body),
      });
      response.writeHead(controller.status).end();
    });
    const sockets = new WebSocketServer({ server: http.server, maxPayload: 0 }).on('connection', (socket, request) => {
      const upload = { url: request.url, frames: [], bytesRead: () => request.socket.bytesRead };
      controller.uploads.push(upload);
      socket.on('close', (code, reason) => (upload.closed = `${code} ${reason}`));
      socket.on('message', (data, isBinary) => {
        if (isBinary)
          return Object.assign(upload, {
            size: data.length,
            start: String(data.subarray(0, 50)),
            checksum: createHash('md5').update(data).digest('hex'),
          });
        upload.frames.push(JSON.parse(data));
        if (controller.refusal) return socket.close(1008, controller.refusal);
        const acknowledged = {
          '@': 'UploadAcknowledged',
          size: upload.size,
          numberOflines: 2,
          checksum: upload.checksum,
        };
        return socket.send(
          JSON.stringify(
            upload.frames.length === 1
              ? { '@': 'ReadyForUpload', reference: { uri: 'ws://download/1' } }
              : acknowledged,
          ),
        );
      });
    });
    const properties = {
      '$liveReporting.controllerUrl': `${http.url}/`,
      '$liveReporting.contextId': 'context',
      '$liveReporting.streaming.websocket.upload.path': '/ws/streaming/upload',
      streamingUploadContextId: 'uploads',
    };
    await use(Object.assign(controller, { url: http.url, properties }));
    for (const socket of sockets.clients) socket.terminate();
    await http.close();
  },
  keyword: async ({ grid, startAgent, controller }, use) => {
    await use(async (body, settings = {}) => {
      const source = `${BASICS} exports.K = async (input, output, session, properties, { measures, metrics, fileUploads }) => { ${body} };`;
      const session = await (await startAgent(settings)).reserve(grid.addProject(source));
      return (input = {}, properties = controller.properties) => session.call('K', input, { properties });
    });
  },
});

test('measures and metrics reach the controller before the call is answered, and not in the reply', async ({
  controller,
  keyword,
}) => {
  const call = await keyword(
    `measures.startMeasure('outer', 1000); measures.startMeasure('inner'); measures.stopMeasure({ status: 'FAILED' }); measures.stopMeasure();
    try { measures.stopMeasure(); } catch (error) { output.add('extra', error.message.slice(0, 26)); }
    session.orders = session.orders ? metrics.register(session.orders) : metrics.registerCounter('orders', { shop: 'north' });
    session.orders.increment(2, 0).increment(3, 6000).increment(1, 7000);
    metrics.registerHistogram('latency').observe(12).observe(18).observe(205);`,
    { gridSecurity: { jwtSecretKey: 'secret' } },
  );
  expect(await call()).toMatchObject({
    payload: { extra: 'Unbalanced measures stack:' },
    measures: undefined,
    attachments: [],
  });
  const counter = { name: 'orders', labels: { shop: 'north' }, type: 'COUNTER', distribution: null };
  expect(controller.posts.toSorted((a, b) => a.url.localeCompare(b.url))).toMatchObject([
    {
      url: '/rest/live-reporting/context/measures',
      authorization: undefined,
      items: [
        { name: 'inner', status: 'FAILED' },
        { name: 'outer', status: 'PASSED', begin: 1000 },
      ],
    },
    {
      url: '/rest/live-reporting/context/metrics',
      items: [
        { ...counter, sampleTime: 6000, count: 2, sum: 5, min: 0, max: 5, last: 5 },
        { ...counter, count: 1, sum: 1, min: 5, max: 6, last: 6 },
        { type: 'HISTOGRAM', count: 3, sum: 235, min: 12, max: 205, last: 205, distribution: { 10: 2, 200: 1 } },
      ],
    },
  ]);
  await call();
  expect(controller.posts.findLast(({ url }) => url.endsWith('metrics')).items[0]).toMatchObject({ min: 6, last: 12 });
});

test('measures are sent while the keyword runs, in batches of 500, to step.reporting.url if that is set', async ({
  dir,
  controller,
  keyword,
}) => {
  const call = await keyword(
    `for (let n = 0; n < 1001; n++) measures.addMeasure('m', n); while (!fs.existsSync('${dir}/go')) await sleep(10);`,
    { properties: { 'step.reporting.url': controller.url } },
  );
  const running = call({}, { ...controller.properties, '$liveReporting.controllerUrl': 'http://127.0.0.1:1' });
  // The last one goes when five seconds have passed.
  await expect.poll(() => controller.posts.map(({ items }) => items.length)).toEqual([500, 500, 1]);
  fs.writeFileSync(`${dir}/go`, '');
  expect((await running).error).toBeUndefined();
});

test('measures that cannot be delivered, or that come too fast to queue, are a warning and no failure', async ({
  controller,
  keyword,
}) => {
  const call = await keyword(
    "const data = { text: 'x'.repeat(1000) }; for (let n = 0; n < input.count; n++) measures.addMeasure('m', n, { data }); output.add('pid', process.pid);",
  );
  const flood = await call({ count: 500_000 });
  const delivered = controller.posts.reduce((sum, { items }) => sum + items.length, 0);
  expect(flood.logs['warnings.log']).toBe(
    `${500_000 - delivered} live measures were not delivered: they came faster than the controller took them.`,
  );
  expect(memoryMb(flood.payload.pid, 'VmHWM')).toBeLessThan(300);
  controller.status = 500;
  expect(await call({ count: 3 })).toMatchObject({
    error: undefined,
    logs: { 'warnings.log': '3 live measures were not delivered: the controller answered HTTP 500.' },
  });
});

test('a file is followed as it grows, and completed as Step expects', async ({ dir, controller, keyword }) => {
  const call =
    await keyword(`const upload = fileUploads.startTextFileUpload('run.log', { mimeType: 'text/plain; charset=utf-8' });
    await sleep(150);
    fs.writeFileSync('run.log', 'x'.repeat(5000));
    while (!fs.existsSync('${dir}/go')) await sleep(10);
    fs.appendFileSync('run.log', 'end');
    output.send(await upload.complete());`);
  const running = call();
  await expect.poll(() => controller.uploads[0]?.bytesRead() ?? 0).toBeGreaterThan(5000);
  fs.writeFileSync(`${dir}/go`, '');
  expect((await running).payload).toEqual({
    transferStatus: 'COMPLETED',
    size: 5003,
    numberOfLines: 2,
    reference: { uri: 'ws://download/1' },
  });
  const [upload] = controller.uploads;
  await expect.poll(() => upload.closed).toBe('1000 Upload completed');
  expect([upload.url, upload.frames]).toEqual([
    '/ws/streaming/upload?streamingUploadContextId=uploads',
    [
      { '@': 'StartUpload', metadata: { filename: 'run.log', mimeType: 'text/plain', supportsLineAccess: true } },
      { '@': 'FinishUpload', checksum: upload.checksum },
    ],
  ]);
});

test('a file of 300 MB is uploaded in bounded memory, and an empty one too', async ({ keyword }) => {
  const call = await keyword(
    "fs.writeFileSync('a.bin', ''); fs.truncateSync('a.bin', input.size); output.send({ ...(await fileUploads.uploadBinaryFile('a.bin')), pid: process.pid });",
  );
  for (const size of [0, 300 * 2 ** 20]) {
    const { payload } = await call({ size });
    expect(payload).toMatchObject({ transferStatus: 'COMPLETED', size });
    expect(memoryMb(payload.pid, 'VmHWM')).toBeLessThan(150);
  }
});

test('an upload fails on a quota or a missing file, is cancelled with its call, and is disabled without a context', async ({
  controller,
  keyword,
}) => {
  const call = await keyword(`const upload = fileUploads.startBinaryFileUpload(input.file);
    measures.addMeasure('m', 1);
    if (input.leave) return sleep(300);
    output.send(await upload.complete().catch(({ name, code, message }) => ({ name, code, message })));`);
  const file = 'package.json';
  expect([(await call({ file }, {})).payload.transferStatus, controller.uploads, controller.posts]).toEqual([
    'DISABLED',
    [],
    [],
  ]);
  expect((await call({ file: 'missing' })).payload.code).toBe('ENOENT');
  expect((await call({ file, leave: true })).error).toBeUndefined();
  await expect
    .poll(() => controller.uploads.map(({ closed }) => closed))
    .toEqual(['1011 Upload cancelled', '1011 Upload cancelled']);
  controller.refusal = 'QuotaExceededException: too many files';
  expect((await call({ file })).payload).toEqual({ name: 'QuotaExceededError', message: 'too many files' });
});

import { createHmac, randomUUID } from 'node:crypto';
import { zip } from './files.ts';
import { serve } from './servers.ts';

/** The grid's side of the protocol, written apart from the product's, with every answer under a test's control. */
export async function startMockGrid(port = 0) {
  const files = new Map();
  const grid = { requests: [], registrations: [], statusOf: { register: 204, maintenance: 204 }, addFile, addProject };
  const http = await serve((request, response, body) => {
    grid.requests.push({ method: request.method, url: request.url, headers: request.headers, body: String(body) });
    const [, , route, id, last] = request.url.split('/').map(decodeURIComponent);
    if (route === 'register') grid.registrations.push(JSON.parse(body));
    if (route !== 'file') return response.writeHead(grid.statusOf[route === 'token' ? last : route] ?? 204).end();
    const file = files.get(JSON.stringify([id, last]));
    if (!file) return response.writeHead(500).end();
    file.downloads++;
    response.setHeader('content-disposition', `attachment; filename = ${file.name}; type = ${file.type}`);
    const fault = file.faults.shift();
    return fault ? fault(response, file.bytes) : response.end(file.bytes);
  }, port);

  /** Each of `faults` answers one download, in turn. */
  function addFile(bytes, { id = randomUUID(), version = '1', name = 'project.zip', type = 'dir', faults = [] } = {}) {
    const file = { id, version, name, type, bytes, faults, downloads: 0 };
    files.set(JSON.stringify([id, version]), file);
    return file;
  }

  /** A string is the project's one keyword file. */
  function addProject(project, options) {
    const sources = typeof project === 'string' ? { 'keywords/keywords.js': project } : project;
    return addFile(zip({ 'package.json': {}, ...sources }), options);
  }

  return Object.assign(grid, http);
}

export function bearer(secret, claims = { exp: Math.floor(Date.now() / 1000) + 3600 }, alg = 'HS256') {
  const body = [{ alg }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
  return `Bearer ${body}.${createHmac('sha256', secret).update(body).digest('base64url')}`;
}

/** The body of a call, as a Step controller sends it. */
export function callBody(
  project,
  keyword,
  input = {},
  { timeoutMs = 30_000, properties = {}, functionCallTimeout = timeoutMs - 100 } = {},
) {
  return {
    handler: 'step.functions.handler.FunctionMessageHandler',
    handlerPackage: { fileId: 'handler', version: '1' },
    properties: { $functionhandler: '' },
    callTimeout: timeoutMs,
    payload: {
      function: keyword,
      functionCallTimeout,
      payload: input,
      attachments: [],
      properties: { '$node.js.file.id': project.id, '$node.js.file.version': project.version, ...properties },
    },
  };
}

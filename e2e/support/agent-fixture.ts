import fs from 'node:fs';
import path from 'node:path';
import { test as base } from 'vitest';
import { makeTemporaryDirectory, writeFiles } from './files.ts';
import { expectJavaAccepts } from './java-reader.ts';
import { bearer, callBody, startMockGrid } from './mock-grid.ts';
import { start, STRIDE, until } from './processes.ts';

/** Tests of a real `stride agent` process against a mock grid. */
export const test = base.extend({
  dir: async ({}, use) => {
    const dir = makeTemporaryDirectory();
    await use(dir);
    fs.rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  },
  grid: async ({}, use) => {
    const grid = await startMockGrid();
    await use(grid);
    await grid.close();
  },
  /** Starts an agent process, without waiting for it. */
  launch: async ({ dir, grid }, use) => {
    const runs = [];
    await use((settings = {}, { args = ['-f', 'AgentConf.yaml'], env = {}, prefix = [] } = {}) => {
      const defaults = {
        gridHost: grid.url,
        agentHost: '127.0.0.1',
        gridRetryDelayMs: 10,
        tokenGroups: [{ capacity: 4 }],
      };
      if (settings) writeFiles(dir, { 'AgentConf.yaml': { ...defaults, ...settings } });
      const [command, ...rest] = [...prefix, process.execPath, STRIDE, 'agent', ...args];
      runs.push(start(command, rest, { cwd: dir, env: { npm_config_cache: path.join(dir, 'npm-cache'), ...env } }));
      return runs.at(-1);
    });
    for (const run of runs) run.child.kill('SIGKILL');
    await Promise.all(runs.map((run) => run.ended));
  },
  /** Starts an agent, and waits until it has registered. */
  startAgent: async ({ grid, launch }, use) => {
    await use(async (settings = {}, options = {}) => {
      const known = new Set(grid.registrations.map(({ agentRef }) => agentRef.agentId));
      const run = launch(settings, options);
      const isNew = ({ agentRef }) => !known.has(agentRef.agentId);
      const registration = await until(
        () => grid.registrations.find(isNew),
        () => `a registration:\n${run.output}`,
      );
      return connect(run, registration, options.secret ?? settings?.gridSecurity?.jwtSecretKey);
    });
  },
  /** Runs one call in a session of a fresh agent with default settings. */
  callOnce: async ({ grid, startAgent }, use) => {
    await use(async (files, keyword, input = {}, options = {}) => {
      const session = await (await startAgent()).reserve(files.bytes ? files : grid.addProject(files));
      return session.call(keyword, input, options);
    });
  },
});

export function connect(run, registration, secret) {
  const { agentUrl: url } = registration.agentRef;
  const request = async (route, { headers, ...options } = {}) => {
    const authorization = secret ? { authorization: bearer(secret) } : {};
    const response = await fetch(url + route, { ...options, headers: { ...authorization, ...headers } });
    return { status: response.status, text: await response.text() };
  };
  const post = (tokenId, body, signal) =>
    request(`/token/${tokenId}/process`, {
      method: 'POST',
      body: JSON.stringify(body),
      headers: { 'content-type': 'application/json' },
      signal,
    });

  const token = (project, index = 0) => {
    const id = typeof index === 'string' ? index : registration.tokens[index].id;
    return {
      id,
      reserve: () => request(`/token/${id}/reserve`),
      release: () => request(`/token/${id}/release`),
      interrupt: () => request(`/token/${id}/interrupt-execution`, { method: 'POST' }),
      call: async (keyword, input = {}, options = {}) =>
        readReply(await post(id, callBody(options.project ?? project, keyword, input, options), options.signal)),
    };
  };
  const reserve = async (project, index = 0) => {
    const session = token(project, index);
    await session.reserve();
    return session;
  };
  return Object.assign(run, { url, registration, request, post, token, reserve });
}

/** The keyword's output, with `error` as its message and `logs` as the text of each attachment. */
export function readReply({ status, text }) {
  if (status !== 200) throw new Error(`The agent answered ${status}: ${text}`);
  const reply = JSON.parse(text);
  expectJavaAccepts(reply);
  const { payload, error, attachments, measures } = reply.payload;
  const logs = {};
  for (const { name, hexContent } of attachments)
    logs[name] = (logs[name] ?? '') + Buffer.from(hexContent, 'base64').toString();
  return { payload, error: error?.msg, errorType: error?.type, attachments, measures, logs, reply };
}

/** Keywords that many tests need. */
export const BASICS = `
  const fs = require('node:fs');
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  exports.Echo = (input, output) => output.send(input);
  exports.Pid = (input, output) => output.send({ pid: process.pid, cwd: process.cwd() });
  exports.Count = (input, output, session) => output.add('count', (session.count = (session.count ?? 0) + 1));
  exports.Read = (input, output) => output.add('text', fs.readFileSync(input.file, 'utf8'));
  exports.Sleep = async (input, output) => {
    if (input.started) fs.writeFileSync(input.started, String(process.pid));
    await sleep(input.ms);
    if (input.finished) fs.writeFileSync(input.finished, '');
    output.send(input);
  };
`;

/** Waits for a keyword to write its process id to a file. */
export async function pidIn(file) {
  return Number(await until(() => fs.existsSync(file) && fs.readFileSync(file, 'utf8')));
}

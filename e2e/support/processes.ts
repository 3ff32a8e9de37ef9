import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export const ROOT = findRoot();
export const STRIDE = path.join(ROOT, 'dist', 'stride.js');

const HAS_PROC = process.platform === 'linux';

function findRoot() {
  let folder = process.cwd();
  while (!fs.existsSync(path.join(folder, 'nx.json'))) folder = path.dirname(folder);
  return folder;
}

/** The environment of a user's shell: without what npm, Nx and CI set for this test run. */
function cleanEnvironment(extra = {}) {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(npm_|NX_|VITEST|CI$|FORCE_COLOR|NO_COLOR|NODE_ENV|INIT_CWD)/.test(name),
  );
  return { ...Object.fromEntries(inherited), ...extra };
}

/** Starts a program and collects what it prints. `output` has both streams, and `ended` resolves to the same object. */
export function start(command, args, { cwd = ROOT, env = {}, ...options } = {}) {
  const child = spawn(command, args, { cwd, env: cleanEnvironment(env), ...options });
  const ended = new Promise((resolve, reject) => {
    child.once('error', reject).once('close', (code, signal) => resolve(Object.assign(run, { code: code ?? signal })));
  });
  const run = { child, pid: child.pid, stdout: '', stderr: '', output: '', code: undefined, ended, printed };
  for (const name of ['stdout', 'stderr']) {
    child[name]?.setEncoding('utf8').on('data', (text) => {
      run[name] += text;
      run.output += text;
    });
  }
  function printed(pattern) {
    const describe = () => `${pattern} in:\n${run.output}`;
    return until(
      () => run.output.match(pattern) ?? (run.code !== undefined && assert.fail(`It ended without ${describe()}`)),
      describe,
    );
  }
  return run;
}

/** Resolves to the first truthy result of `check`. */
export async function until(check, describe = () => String(check), everyMs = 10) {
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; await sleep(everyMs)) {
    const result = await check();
    if (result) return result;
  }
  throw new Error(`Gave up waiting for ${describe()}`);
}

export function isAlive(pid) {
  try {
    return HAS_PROC ? !/\) Z/.test(fs.readFileSync(`/proc/${pid}/stat`, 'utf8')) : process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** The ids of a process's children, and of theirs. */
export function descendantsOf(pid) {
  try {
    const children = fs
      .readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8')
      .split(' ')
      .filter(Boolean)
      .map(Number);
    return children.flatMap((child) => [child, ...descendantsOf(child)]);
  } catch {
    return [];
  }
}

/** A line of /proc/<pid>/status, such as VmRSS, in MB. */
export function memoryMb(pid, field = 'VmRSS') {
  return (
    Number(new RegExp(`^${field}:\\s+(\\d+)`, 'm').exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) /
    1024
  );
}

// Each feature of packages, plans and reports through the built command, at a usual size and at ten times that.
import assert from 'node:assert/strict';
import path from 'node:path';
import { writeFiles } from '../support/files.ts';
import { start, STRIDE } from '../support/processes.ts';
import { timeMs } from './agent-driver.ts';
import { FEATURES } from './features.ts';

// `maxRSS` would start at the size of this process, from which that one is forked.
const PROBE = `process.on('exit', () => console.error(require('fs').readFileSync('/proc/self/status', 'utf8'), process.cpuUsage()))`;
const EXECUTE = ['execute', '--local', '--localAgentWorkDir=../work'];

/** One whole command, from its start to its exit. */
export async function runFeature({ files, command = EXECUTE, args = [], code = 0, prints }, size, directory) {
  const cwd = writeFiles(path.join(directory, String(size)), await files(size));
  writeFiles(directory, { 'probe.cjs': PROBE });
  let run;
  const all = ['--require=../probe.cjs', STRIDE, 'ap', ...command, ...args];
  const ms = await timeMs(async () => (run = await start(process.execPath, all, { cwd }).ended));
  assert.equal(run.code, code, run.output.slice(0, 3_000));
  assert.ok(run.stdout.includes(prints(size)), `It did not print ${prints(size)}: ${run.output.slice(0, 3_000)}`);
  const figure = (pattern) => Number(pattern.exec(run.stderr)[1]);
  return { ms, processorMs: figure(/user: (\d+)/) / 1000, peakMb: figure(/VmHWM:\s+(\d+)/) / 1024 };
}

export const FEATURE_CASES = FEATURES.map((feature) => ({
  rows: [
    [`Feature: ${feature.size.toLocaleString('en')} ${feature.name}`, 'ms'],
    ['  ten times as many', 'ms'],
    ['  its peak memory', 'MB'],
  ],
  peer: 'none',
  once: true,
  async run({ directory }) {
    const usual = await runFeature(feature, feature.size, directory);
    const large = await runFeature(feature, 10 * feature.size, directory);
    return [usual.ms, large.ms, large.peakMb];
  },
}));

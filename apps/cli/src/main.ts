#!/usr/bin/env node
import { describeError, InputError, StrideError } from '@stride/protocol';
import { Terminal } from '@stride/reports';
import { EXIT } from './exit-codes.ts';
import { runProgram } from './program.ts';

// A reader that has left, as `head` does, must not cut the run's clean-up short.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

const args = process.argv.slice(2);
const terminal = new Terminal(process.stdout, process.stderr, process.env);
const exitCode = await runProgram(args, terminal).catch((error: unknown) => {
  terminal.error(describeError(error));
  const wantsStack = !(error instanceof StrideError) || args.includes('--verbose') || args.includes('--debug');
  if (wantsStack && error instanceof Error && error.stack) terminal.note(error.stack);
  return error instanceof InputError ? EXIT.badInput : EXIT.failed;
});

await Promise.all(
  [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))),
);
process.exit(exitCode);

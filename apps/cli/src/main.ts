import { describeError, InputError, StrideError } from '@stride/protocol';
import { Terminal } from '@stride/reports';
import { keepV8Flags } from '@stride/system';
import { EXIT } from './exit-codes.ts';
import type { AgentProcess } from './local/agent-process.ts';
import { runProgram } from './program.ts';

interface Start {
  /** Stride's agent, which waits for its configuration. */
  earlyAgent: AgentProcess | undefined;
  storeBytecode: (() => void) | undefined;
}

export async function main(args: string[], { earlyAgent, storeBytecode }: Start): Promise<never> {
  // A reader that has left, as `head` does, must not cut the run's clean-up short.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  if (earlyAgent && storeBytecode) keepV8Flags();

  const spareAgents = earlyAgent ? [earlyAgent] : [];
  const terminal = new Terminal(process.stdout, process.stderr, process.env);
  const exitCode = await runProgram(args, terminal, spareAgents).catch((error: unknown) => {
    terminal.error(describeError(error));
    const wantsStack = !(error instanceof StrideError) || args.includes('--verbose') || args.includes('--debug');
    if (wantsStack && error instanceof Error && error.stack) terminal.note(error.stack);
    return error instanceof InputError ? EXIT.badInput : EXIT.failed;
  });

  // A run that took its agent has been through most of the code that any run needs.
  if (earlyAgent && spareAgents.length === 0) storeBytecode?.();
  await Promise.all([
    ...spareAgents.map((agent) => agent.kill()),
    ...[process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))),
  ]);
  process.exit(exitCode);
}

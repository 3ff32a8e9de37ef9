import { createInterface } from 'node:readline';
import { describeError } from '@stride/protocol';
import { createLogger } from '@stride/service';
import { keepV8Flags } from '@stride/system';
import { Agent } from './agent.ts';
import { agentSettings } from './settings.ts';

/**
 * The agent of a local run. Its configuration arrives as a line of JSON on standard input, so that the secret is never
 * on disk, and it stops when that pipe closes, so that it cannot outlive the command.
 */
export async function runSupervised(storeBytecode: (() => void) | undefined): Promise<never> {
  if (storeBytecode) keepV8Flags();
  try {
    const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
    const first = await lines.next();
    if (!first.done) {
      const settings = agentSettings.parse(JSON.parse(first.value));
      process.chdir(settings.workingDir);
      const agent = await Agent.start(settings, createLogger(settings.logging), []);
      await Promise.race([lines.next().then(() => agent.stopNow()), agent.stopped]);
      storeBytecode?.();
    }
    process.exit(0);
  } catch (error) {
    console.error(describeError(error));
    process.exit(1);
  }
}

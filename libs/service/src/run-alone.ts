import { describeError, InputError, StrideError } from '@stride/protocol';

/** Runs a service as the whole program, and exits as the `stride` command would. */
export async function runAlone(command: (args: readonly string[]) => Promise<void>): Promise<never> {
  try {
    await command(process.argv.slice(2));
    process.exit(0);
  } catch (error) {
    console.error(error instanceof StrideError ? `Error: ${describeError(error)}` : error);
    process.exit(error instanceof InputError ? 2 : 1);
  }
}

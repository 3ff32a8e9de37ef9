import type { Terminal } from '@stride/reports';
import { Command, CommanderError } from 'commander';
import { version } from '../../../package.json';
import { addExecuteOptions } from './execute/option-list.ts';
import { EXIT } from './exit-codes.ts';

/** Runs one command, and resolves to its exit code. A command's code is loaded only when it is chosen. */
export async function runProgram(args: readonly string[], terminal: Terminal): Promise<number> {
  let exitCode: number = EXIT.passed;
  const program = new Command('stride')
    .description('Runs test and automation keywords, from the packages and on the protocol of Step.')
    .version(version, '-V, --version')
    .showHelpAfterError('Add --help to see the usage.')
    .exitOverride();

  const packages = program.command('ap').description('work with automation packages');
  const execute = packages.command('execute').description("run a package's plans");
  addExecuteOptions(execute).action(async (options: Record<string, unknown>) => {
    const { executeCommand } = await import('./execute/execute-command.ts');
    exitCode = await executeCommand(options, terminal);
  });

  program
    .command('init')
    .description('write a small TypeScript package that runs as it is')
    .argument('[folder]', 'where to write it', '.')
    .action(async (folder: string) => {
      const { initCommand } = await import('./init/init-command.ts');
      initCommand(folder, terminal);
    });

  program
    .command('agent')
    .description('serve a grid as a Node.js agent')
    .usage('[-f FILE | -config=FILE] [-name=value ...]')
    .helpOption('--help')
    .allowUnknownOption()
    .argument('[arguments...]', 'the YAML or JSON configuration file, and the values of its ${name} placeholders')
    .action(async () => {
      // oxlint-disable-next-line no-restricted-imports -- this is the lazy import that the rule asks for
      const { runAgentCommand } = await import('@stride/agent');
      await runAgentCommand(args.slice(1));
    });

  try {
    // Commander takes no short option of two letters.
    await program.parseAsync(
      args.map((arg) => arg.replace(/^-ep(?==|$)/, '--executionParameters')),
      { from: 'user' },
    );
    return exitCode;
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    return error.exitCode === 0 ? EXIT.passed : EXIT.badInput;
  }
}

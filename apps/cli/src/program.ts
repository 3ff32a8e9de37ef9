import { SERVICE_OVERRIDES } from '@stride/config';
import { InputError } from '@stride/protocol';
import type { Terminal } from '@stride/reports';
import { Command, CommanderError } from 'commander';
import { version } from '../../../package.json';
import { addCacheCommands } from './cache/cache-commands.ts';
import { EXIT } from './exit-codes.ts';
import type { AgentProcess } from './local/agent-process.ts';
import { optionsOf } from './options/option-lists.ts';
import type { Options } from './options/options.ts';

type Action = (options: Options, operands: string[]) => Promise<number>;

/** Runs one command, and resolves to its exit code. A command's code is loaded only when it is chosen. */
export async function runProgram(
  args: readonly string[],
  terminal: Terminal,
  spareAgents: AgentProcess[],
): Promise<number> {
  let exitCode: number = EXIT.passed;
  const program = new Command('stride')
    .description('Runs test and automation keywords, from the packages and on the protocol of Step.')
    .version(version, '-V, --version')
    .showHelpAfterError('Add --help to see the usage.')
    .exitOverride();

  const add = (parent: Command, name: Parameters<typeof optionsOf>[0], description: string, action: Action) => {
    const command = parent.command(name).description(description);
    for (const option of optionsOf(name)) command.addOption(option);
    return command.action(async () => {
      const { Options } = await import('./options/options.ts');
      exitCode = await action(new Options(command.opts(), terminal), command.args);
    });
  };

  const ap = program.command('ap').description('work with automation packages');
  add(ap, 'execute', "run a package's plans, here or on a controller", async (options) => {
    if (options.flag('local'))
      return (await import('./local/execute-local.ts')).executeLocally(options, terminal, spareAgents);
    if (options.text('stepUrl')) return (await import('./remote/execute-remote.ts')).executeRemotely(options, terminal);
    throw new InputError('BAD_USAGE', 'Say where to run the package.', {
      hint: "Add --local, or a controller's --stepUrl.",
    });
  });
  add(ap, 'validate', "list a package's problems, without running it", async (options) =>
    (await import('./validate/validate-command.ts')).validateCommand(options, terminal),
  );
  ap.command('schema')
    .description('print the JSON Schema of descriptors and fragments, for editors')
    .action(async () => (await import('./validate/schema-command.ts')).schemaCommand(terminal));
  add(ap, 'deploy', 'store a package on a controller, and start its schedules', async (options) =>
    (await import('./remote/deploy.ts')).deploy(options, terminal),
  );
  add(ap, 'stop', 'stop executions on a controller', async (options, ids) =>
    (await import('./remote/execute-remote.ts')).stopExecutions(ids, options, terminal),
  ).argument('<ids...>', "the executions' ids");

  const grid = program.command('grid').description("look after a controller's agents");
  const gridCommands = () => import('./remote/grid-commands.ts');
  add(grid, 'status', 'show agents, tokens and what waits', async (options) =>
    (await gridCommands()).showStatus(options, terminal),
  );
  for (const [name, description] of [
    ['drain', 'grant no more tokens of these agents'],
    ['resume', 'end the maintenance and the errors of these agents'],
  ] as const) {
    add(grid, name, description, async (options, agents) =>
      (await gridCommands()).changeAgents(name, agents, options, terminal),
    ).argument('[agents...]', 'ids, URLs or hosts');
  }

  addCacheCommands(program, terminal);

  program
    .command('init')
    .description('write a small TypeScript package that runs as it is')
    .argument('[folder]', 'where to write it', '.')
    .action(async (folder: string) => (await import('./init/init-command.ts')).initCommand(folder, terminal));

  const addService = (
    name: keyof typeof SERVICE_OVERRIDES,
    description: string,
    run: (rest: readonly string[]) => Promise<void>,
  ) =>
    program
      .command(name)
      .description(description)
      .usage('[-f FILE | -config=FILE] [-name=value ...]')
      .helpOption('--help')
      .addHelpText(
        'after',
        `\nOverrides of the file:\n${SERVICE_OVERRIDES[name].map((key) => `  -${key}=VALUE`).join('\n')}`,
      )
      .allowUnknownOption()
      .argument('[arguments...]', 'the YAML or JSON configuration file, and the values of its ${name} placeholders')
      .action(() => run(args.slice(1)));
  /* oxlint-disable no-restricted-imports -- these are the lazy imports that the rule asks for */
  addService('agent', 'serve a grid as a Node.js agent', async (rest) =>
    (await import('@stride/agent')).runAgentCommand(rest),
  );
  addService('proxy', "stand between a site's agents and a controller, and cache their files", async (rest) =>
    (await import('@stride/grid-proxy')).runProxyCommand(rest),
  );
  addService('controller', 'run a grid, its executions and its schedules', async (rest) =>
    (await import('@stride/controller')).runControllerCommand(rest),
  );
  /* oxlint-enable no-restricted-imports */

  try {
    // Commander takes no short option of two letters, and would read a service's -host= as -h.
    await program.parseAsync(
      args.map((arg) => arg.replace(/^-ep(?==|$)/, '--executionParameters').replace(/^-h$/, '--help')),
      { from: 'user' },
    );
    return exitCode;
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    return error.exitCode === 0 ? EXIT.passed : EXIT.badInput;
  }
}

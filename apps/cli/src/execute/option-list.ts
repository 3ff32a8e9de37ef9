import { Option } from 'commander';
import type { Command } from 'commander';

const REPEATABLE = ['config', 'executionParameters', 'reportType', 'localAgentVmArgs'];

const OPTIONS = [
  ['--local', 'run on this machine, with an agent that the command starts'],
  ['-p, --package <path>', 'a package folder, zip or descriptor (default: the current folder)'],
  ['--includePlans <names>', 'run only these plans (comma-separated)'],
  ['--excludePlans <names>', 'leave these plans out'],
  ['--includeCategories <names>', 'run only plans that have one of these categories'],
  ['--excludeCategories <names>', 'leave out plans that have one of these categories'],
  ['--executionParameters <k=v>', 'a property for every keyword; repeat it, or write a=1|b=2 (also -ep)'],
  ['--localAgentWorkDir <path>', 'where prepared projects are kept (default: in the temporary folder)'],
  ['--localAgentMaxTokens <count>', 'how many keywords run at once (default: 5)'],
  ['--localAgentStartTimeout <seconds>', 'how long the agent may take to start (default: 60)'],
  ['-c, --config <file>', 'a properties file of options, read after ~/stepcli.properties; repeatable'],
  ['--verbose', "print the configuration, the agent's log and the stacks of errors"],
  ['--debug', 'as --verbose, and log every call with what it printed'],
] as const;

/** Options of Step's CLI that would change a local run, and that Stride does not have. They are refused by name. */
export const UNSUPPORTED_OPTIONS = ['library', 'reportType', 'localAgentNode'];

/** Options of Step's CLI that have no effect on a local run of Node keywords. */
const INERT_OPTIONS =
  `token projectName stepUser executionTimeoutS numberOfThreads reportDir localAgentJava localAgentDotNet
  localAgentVmArgs`.split(/\s+/);
const INERT_FLAGS = ['force', 'async', 'wrapIntoTestSet'];

export function executeOptions(): Option[] {
  const hidden = [
    '-u, --stepUrl <url>',
    ...[...UNSUPPORTED_OPTIONS, ...INERT_OPTIONS].map((name) => `${name === 'library' ? '-l, ' : ''}--${name} <value>`),
    ...INERT_FLAGS.map((name) => `--${name}`),
  ];
  const collect = (value: string, earlier: string[] | undefined) => [...(earlier ?? []), value];
  return [
    ...OPTIONS.map(([flags, help]) => new Option(flags, help)),
    ...hidden.map((flags) => new Option(flags).hideHelp()),
  ].map((option) => (REPEATABLE.includes(option.name()) ? option.argParser(collect) : option));
}

export function addExecuteOptions(command: Command): Command {
  for (const option of executeOptions()) command.addOption(option);
  return command;
}

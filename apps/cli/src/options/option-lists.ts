import { Option } from 'commander';

/** Without a help text, an option is one of Step's that is accepted and not shown. */
type Entry = readonly [flags: string, help?: string];

/** The options that take a whole number, from 1 to `max`. */
export const COUNTS = {
  localAgentMaxTokens: { fallback: 5, max: 10_000 },
  localAgentStartTimeout: { fallback: 60, max: 86_400 },
  executionTimeoutS: { fallback: 3_600, max: 365 * 86_400 },
  numberOfThreads: { fallback: 1, max: 100_000 },
  deploymentTimeout: { fallback: 300, max: 86_400 },
};
/** A forked session is a process, and a shared one only an object. */
export const TOKENS_IN_SHARED_MODE = 1_000;

const COMMON: Entry[] = [
  ['-c, --config <file>', 'a properties file of options, read after ~/stepcli.properties; repeatable'],
  ['--verbose', "print the configuration, a local agent's log and the stacks of errors"],
  ['--debug', 'as --verbose, and in a local run log every call with what it printed'],
];

const CONTROLLER: Entry[] = [
  ['-u, --stepUrl <url>', "the controller's URL"],
  ['--token <key>', 'an API key of the controller'],
  ['--projectName <name>', 'the project, on a Step controller'],
];

const PACKAGE_PATH: Entry = [
  '-p, --package <path>',
  'a package folder, zip, jar, descriptor or plan file (default: the current folder)',
];

const LIBRARY: Entry = ['-l, --library <path>', "a jar, zip or folder that the package's Java keywords use"];

const PACKAGE: Entry[] = [PACKAGE_PATH, LIBRARY, ['--force', "go on although the controller's version differs"]];

const EXECUTE: Entry[] = [
  ['--local', 'run on this machine, with agents that the command starts'],
  ['--includePlans <names>', 'run only these plans (comma-separated)'],
  ['--excludePlans <names>', 'leave these plans out'],
  ['--includeCategories <names>', 'run only plans that have one of these categories'],
  ['--excludeCategories <names>', 'leave out plans that have one of these categories'],
  ['--executionParameters <k=v>', 'a variable for the plans; repeat it, or write a=1|b=2 (also -ep)'],
  ['--reportType <type>', 'junit, aggregated, json or html, optionally with ;output=file,stdout; repeatable'],
  ['--reportDir <path>', 'where reports are written (default: reports)'],
  ['--localAgentWorkDir <path>', 'local: where prepared projects are kept (default: in the temporary folder)'],
  [
    '--localAgentMaxTokens <count>',
    `local: how many sessions an agent runs at once (default: ${COUNTS.localAgentMaxTokens.fallback}, or ${TOKENS_IN_SHARED_MODE} in shared mode)`,
  ],
  ['--localAgentSharedMode', 'local: for load tests, run sessions inside a few shared processes'],
  [
    '--localAgentStartTimeout <seconds>',
    `local: how long an agent may take to start (default: ${COUNTS.localAgentStartTimeout.fallback})`,
  ],
  ['--localAgentNode <path>', "local: an installed Step Node.js agent, to use in place of Stride's"],
  ['--localAgentJava <path>', 'local: an installed Step Java agent, for Java and script keywords'],
  ['--localAgentVmArgs <arg>', "local: an argument for that agent's JVM; repeatable"],
  ['--stepHome <path>', 'local: an installed Step controller, which has the handlers of those keywords'],
  ['--localAgentDotNet <path>', 'local: an installed Step .NET agent (default: STEP_DOTNET_AGENT_HOME)'],
  ['--async', "remote: print the executions' ids and do not wait"],
  [
    '--executionTimeoutS <seconds>',
    `remote: how long to wait; the executions go on (default: ${COUNTS.executionTimeoutS.fallback})`,
  ],
  ['--wrapIntoTestSet', 'remote: run all plans as one test set'],
  ['--numberOfThreads <count>', `remote: the threads of that test set (default: ${COUNTS.numberOfThreads.fallback})`],
  ['--stepUser <name>', 'remote: run on behalf of this user'],
];

const DEPLOY: Entry[] = [
  ['--versionName <name>', 'deploy as <name of the package>.<this>'],
  ['--tokenSelectionCriteria <k=v>', 'routing for every keyword, as in os=linux|browser=firefox'],
  ['--plansAttributes <k=v>', 'attributes that calls can select every plan by'],
  ['--keywordsAttributes <k=v>', 'the same for every keyword, as in application=Shop'],
  ['--deployment-timeout <seconds>', `how long to wait (default: ${COUNTS.deploymentTimeout.fallback})`],
  ['--async'],
  ['--activationExpression <code>'],
  ['--executeKeywordsOnController'],
  ['--forceRefreshOfSnapshots'],
];

const JSON_OUTPUT: Entry = ['--json', 'print JSON'];
const ALL: Entry = ['--all', 'every agent'];

const LISTS = {
  execute: [...PACKAGE, ...CONTROLLER, ...EXECUTE, ...COMMON],
  deploy: [...PACKAGE, ...CONTROLLER, ...DEPLOY, ...COMMON],
  validate: [
    PACKAGE_PATH,
    LIBRARY,
    ['--executionParameters <k=v>', 'a variable that runs will be given (also -ep)'],
    ['--strict', 'fail for warnings too'],
    JSON_OUTPUT,
    ...COMMON,
  ],
  stop: [...CONTROLLER, ['--force', 'also stop the keywords that are running'], ...COMMON],
  status: [...CONTROLLER, JSON_OUTPUT, ...COMMON],
  drain: [...CONTROLLER, ALL, ['--wait', 'return only when their sessions have ended'], JSON_OUTPUT, ...COMMON],
  resume: [...CONTROLLER, ALL, JSON_OUTPUT, ...COMMON],
} satisfies Record<string, Entry[]>;

const REPEATABLE = [
  'config',
  'reportType',
  'localAgentVmArgs',
  'executionParameters',
  'tokenSelectionCriteria',
  'plansAttributes',
  'keywordsAttributes',
];

export function optionsOf(command: keyof typeof LISTS): Option[] {
  const entries: Entry[] = LISTS[command];
  return entries.map(([flags, help]) => {
    const option = new Option(flags, help).hideHelp(help === undefined);
    return REPEATABLE.includes(option.name())
      ? option.argParser((value, earlier: string[] | undefined) => [...(earlier ?? []), value])
      : option;
  });
}

/** What a properties file may set. */
export function fileOptions(): Option[] {
  return [...optionsOf('execute'), ...optionsOf('deploy')];
}

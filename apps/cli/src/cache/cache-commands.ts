import type { Terminal } from '@stride/reports';
import { InvalidArgumentError } from 'commander';
import type { Command } from 'commander';

export interface EstimateOptions {
  from?: string;
  packages?: number;
  sizeMb?: number;
  versions?: number;
  headroom: number;
  durableDataMb?: number;
  proxyPackages?: number;
  agentPackages?: number;
  sessions?: number;
  sessionFilesMb?: number;
  projectMb?: number;
  projectsPerToken: number;
  windowsPerRestart: number;
  json?: boolean;
}

export function addCacheCommands(program: Command, terminal: Terminal): void {
  const cache = program.command('cache').description('look into file caches, and size their volumes');
  cache
    .command('status')
    .description("show a cache's content, and the P, S and V that it has seen")
    .argument('[folder]', "a service's workingDir, dataDir or cache folder", '.')
    .option('--json', 'print JSON')
    .action(async (folder: string, { json }: { json?: boolean }) =>
      (await import('./status.ts')).showCacheStatus(folder, json ?? false, terminal),
    );
  cache
    .command('estimate')
    .description('estimate the cache of each component as P x S x V x (1 + headroom)')
    .option('--from <folder>', 'take P, S and V from this cache, unless they are given')
    .option('--packages <count>', 'P: the packages that are run within the cleanup window', amount)
    .option('--sizeMb <mb>', 'S: the average size of a package', amount)
    .option('--versions <count>', 'V: the versions of one package that are run within that window', amount)
    .option(
      '--headroom <percent>',
      'for the time between sweeps, and for bursts',
      (text) => amount(text.replace(/%$/, '')),
      50,
    )
    .option('--durableDataMb <mb>', "what else is on the controller's volume", amount)
    .option('--proxyPackages <count>', 'P of one proxy (default: P)', amount)
    .option('--agentPackages <count>', "P of one agent: all that is routed to its pool (default: the proxy's)", amount)
    .option('--sessions <count>', "an agent's tokens, which is the most sessions it has at once", amount)
    .option('--sessionFilesMb <mb>', 'the files of which each session has a copy (default: S)', amount)
    .option('--projectMb <mb>', 'a Node.js project with its node_modules (default: S)', amount)
    .option(
      '--projectsPerToken <count>',
      "projects that a token of Step's Node agent runs within its idle time",
      amount,
      1,
    )
    .option('--windowsPerRestart <count>', "cleanup windows between restarts of Step's Node and .NET agents", amount, 1)
    .option('--json', 'print JSON')
    .action(async (options: EstimateOptions) => (await import('./estimate.ts')).showEstimate(options, terminal));
}

function amount(text: string): number {
  if (/^\d{1,12}(\.\d+)?$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a number of zero or more, with no unit, such as 80 or 2.5.');
}

import { InputError } from '@stride/protocol';
import type { Terminal } from '@stride/reports';
import { formatTable } from '../table.ts';
import type { EstimateOptions } from './cache-commands.ts';
import { formatAmount, measureCaches } from './measure.ts';

/** A product of factors, one of which is in MB. */
type Term = { what: string; mb: number; formula: string };

const DEFAULT_MAX_SIZE_MB = 10_240;

/** `stride cache estimate`. */
export function showEstimate(options: EstimateOptions, terminal: Terminal): void {
  const components = Object.entries(termsOf(options)).map(([component, all]) => {
    const terms = all.filter(({ mb }, index) => index === 0 || mb > 0);
    return { component, mb: Math.round(terms.reduce((sum, { mb }) => sum + mb, 0)), terms };
  });
  if (options.json) return terminal.print(JSON.stringify({ components }, null, 2));
  const rows = components.flatMap(({ component, mb, terms }) =>
    terms.map(({ what, formula, mb: part }, index) => [
      index === 0 ? component : '',
      index === 0 ? `${formatAmount(mb)} MB` : '',
      `${what}: ${formula ? `${formula} = ` : ''}${formatAmount(part)} MB`,
    ]),
  );
  terminal.print(...formatTable(['COMPONENT', 'NEEDS', 'FOR'], rows, terminal));
  if (options.sessions === undefined)
    terminal.print('', "Add --sessions and --projectMb to count sessions' copies and node_modules.");
  if (components.some(({ mb }) => mb > DEFAULT_MAX_SIZE_MB))
    terminal.print(
      `Stride's caches evict above ${formatAmount(DEFAULT_MAX_SIZE_MB)} MB. Raise fileManagerConfiguration.maxSizeMb to keep more.`,
    );
}

function termsOf(options: EstimateOptions): Record<string, Term[]> {
  const measured = options.from === undefined ? undefined : measureCaches(options.from)[0].measured;
  const { packages, sizeMb, versions } = { ...measured, ...options };
  if (packages === undefined || sizeMb === undefined || versions === undefined) {
    throw new InputError('BAD_USAGE', 'An estimate needs --packages, --sizeMb and --versions.', {
      hint: 'Give all three, or name a cache to measure with --from.',
    });
  }
  const { proxyPackages = packages, agentPackages = proxyPackages, durableDataMb = 0, sessions = 0 } = options;
  const { sessionFilesMb = sizeMb, projectMb = sizeMb, projectsPerToken, windowsPerRestart } = options;
  const headroom = 1 + options.headroom / 100;
  const cache = (what: string, count: number, times = versions) => term(what, [count], sizeMb, [times, headroom]);
  const copies = (what: string) => term(what, [sessions], sessionFilesMb, []);
  const untilRestart = cache('cache, until a restart', agentPackages, versions * windowsPerRestart);
  return {
    Controller: [cache('cache', packages), { what: 'durable data', mb: durableDataMb, formula: '' }],
    Proxy: [cache('cache', proxyPackages)],
    'Stride agent': [
      cache('downloads', agentPackages),
      cache('prepared projects', agentPackages),
      term('node_modules, shared by versions and tokens', [agentPackages], Math.max(0, projectMb - sizeMb), [headroom]),
      copies("sessions' directories"),
    ],
    'Step Java agent': [cache('cache', agentPackages)],
    'Step Java agent, forked': [cache('cache', agentPackages), copies('forked sessions')],
    'Step Node.js agent': [untilRestart, term('workspaces', [sessions, projectsPerToken], projectMb, [])],
    'Step .NET agent': [untilRestart],
  };
}

function term(what: string, before: number[], sizeMb: number, behind: number[]): Term {
  const factor = (number: number) => number.toLocaleString('en', { maximumFractionDigits: 2 });
  return {
    what,
    mb: [...before, ...behind].reduce((product, number) => product * number, sizeMb),
    formula: [...before.map(factor), `${formatAmount(sizeMb)} MB`, ...behind.map(factor)].join(' x '),
  };
}

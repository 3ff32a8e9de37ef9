// What the controller's routes below `/rest/console` answer.
import type { LiveReport } from '@stride/reports';

export type TokenState = 'FREE' | 'IN_USE' | 'MAINTENANCE_REQUESTED' | 'MAINTENANCE' | 'ERROR';
export type TokenCounts = Record<string, number>;

export interface CacheFigures {
  bytes: number;
  maxBytes: number;
  entries: number;
  /** Of the disk. */
  freeBytes: number;
}

export interface Holder {
  name: string | undefined;
  /** If it is a run of this controller. */
  executionId: string | undefined;
  heldForMs: number;
}

export interface AgentRow {
  id: string;
  /** Its own address, or the host of one that has dialled in. */
  name: string;
  proxy: string | undefined;
  attributes: Record<string, string>;
  tokens: TokenCounts;
  /** The one that has held a token for longest, and how many tokens are held. */
  holder: Holder | undefined;
  held: number;
  error: string | undefined;
  cache: CacheFigures | undefined;
}

/** The agents behind one proxy, or those behind none. */
export interface Site {
  proxy: string | undefined;
  agents: number;
  tokens: TokenCounts;
  cache: CacheFigures | undefined;
}

export interface Waiting {
  criteria: string;
  count: number;
  waitedMs: number;
  /** The states of the tokens that would do. */
  matching: TokenCounts;
}

export interface GridAnswer {
  tokens: TokenCounts;
  /** The controller's own. */
  cache: CacheFigures;
  sites: Site[];
  waitingCount: number;
  /** The kinds of request that have waited longest. */
  waiting: Waiting[];
  /** How many agents pass the filter, and one page of them. */
  total: number;
  agents: AgentRow[];
}

export interface AgentAnswer {
  agent: AgentRow;
  total: number;
  tokens: { id: string; state: TokenState; attributes: Record<string, string>; holder?: Holder; error?: string }[];
}

export interface RunRow {
  id: string;
  planName: string;
  packageName: string;
  scheduleName?: string | undefined;
  user?: string | undefined;
  status: LiveReport['status'] | 'STOPPING';
  startedAtMs: number;
  durationMs: number;
  calls: number | undefined;
  failures: number;
}

export interface RunsAnswer {
  /** With a filter, the search ends one run past the page. */
  total: number;
  isTotalKnown: boolean;
  /** There is no run at all. */
  isEmpty: boolean;
  runs: RunRow[];
}

export interface RunAnswer {
  run: RunRow;
  report: LiveReport;
}

export interface PackageAnswer {
  id: string;
  name: string;
  deployedAtMs: number;
  plans: string[];
  schedules: { name: string; cron: string; planName: string; active: boolean; nextAtMs: number | undefined }[];
}

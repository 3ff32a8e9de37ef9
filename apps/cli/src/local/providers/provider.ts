import type { AgentProcess } from '../agent-process.ts';

/** Knows how to start the agent of one type. It throws an `InputError` when it is made, if the machine lacks that. */
export interface AgentProvider {
  /** As in "The Java agent". */
  label: string;
  /** Only Stride's own agent logs warnings that are meant for the user. */
  isOwn?: boolean;
  /** Set if the agent may stand still for as long as a person likes. */
  isDebugged?: boolean;
  /** What to do about a failed start, going by what the agent printed. */
  hintFor?(output: string): string | undefined;
  start(launch: Launch): Promise<AgentProcess>;
}

export interface Launch {
  /** Empty, and deleted when the run ends. */
  directory: string;
  /** Starts the grid, if this is the first agent. */
  grid: () => Promise<{ url: string; secret: string }>;
  tokens: number;
  logLevel: 'info' | 'debug';
  onLine: (line: string) => void;
}

/** What every agent is told about its grid. */
export async function gridSettings({ grid, tokens }: Launch) {
  const { url, secret } = await grid();
  return {
    gridHost: url,
    agentHost: '127.0.0.1',
    registrationPeriod: 1_000,
    tokenGroups: [{ capacity: tokens, tokenConf: { attributes: {} } }],
    gridSecurity: { jwtSecretKey: secret },
  };
}

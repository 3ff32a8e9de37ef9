import type { AgentKeyword } from '@stride/automation-package';
import type { AgentRef } from '@stride/protocol';

/** Where an execution's agents come from. A grid of agents that come by themselves needs only the timeouts. */
export interface Provisioning {
  busyTimeoutMs: number;
  noMatchTimeoutMs: number;
  /** How many tokens of one agent type the execution can ever have, and what to do when that is too few. */
  capacity?: { tokens: number; hint: string };
  /** Resolves when an agent for this keyword is there to ask, starting one if need be. */
  ensureAgent?: (
    signal: AbortSignal | undefined,
    keyword: AgentKeyword,
    agentType: string,
  ) => Promise<void> | undefined;
  /** Called when an agent gave no answer. Resolves once it has been found well, or dropped. */
  checkAgent?: (agent: AgentRef) => Promise<void>;
  /** Called when a keyword goes on although it was told to stop. */
  onDeaf?: (agent: AgentRef) => void;
  /** The routing criteria that apply to these agents. */
  applicable?: (routing: Record<string, string>) => Record<string, string>;
  /** Called whenever a call has to wait for a token. */
  onWait?: () => void;
}

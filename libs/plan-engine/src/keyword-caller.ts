import type { AgentKeyword } from '@stride/automation-package';
import type { JsonObject, KeywordOutput } from '@stride/protocol';

export interface KeywordRequest {
  keyword: AgentKeyword;
  input: JsonObject;
  properties: Record<string, string>;
  /** From attribute to pattern. */
  routing: Record<string, string>;
  /** Ends the wait for a token. A call that has been sent is awaited. */
  signal: AbortSignal | undefined;
  /** Limits that wait, where the grid sets no limit of its own. */
  maxWaitMs?: number | undefined;
}

/** All that the engine knows of a grid. Outside a session, each call stands alone. */
export interface KeywordCaller {
  /** Rejects if no answer was had, and with the signal's reason if the call was never sent. */
  call(request: KeywordRequest): Promise<{ output: KeywordOutput; durationMs: number }>;
  openSession(): KeywordSession;
}

/** Keeps its tokens between calls, so that keywords share state. */
export interface KeywordSession extends KeywordCaller {
  /** Takes the token that this call would use, without making the call. */
  reserve?(request: KeywordRequest): Promise<unknown>;
  /** Rejects if a release failed. */
  close(): Promise<void>;
}

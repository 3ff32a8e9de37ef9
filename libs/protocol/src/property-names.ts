/** Call properties that Step defines. */
export const PROJECT_FILE = '$node.js.file';
export const PROJECT_ID = `${PROJECT_FILE}.id`;
export const PROJECT_VERSION = `${PROJECT_FILE}.version`;

/** Ours. Calls without a reservation that name the same execution may share a worker. */
export const EXECUTION_ID = '$executionId';

/** Ours. Milliseconds allowed for download and install, which then do not count towards the call's timeout. */
export const PREPARE_TIMEOUT = '$prepareTimeout';

/** Ours. With `true`, what a keyword printed is attached even when it passes, for an assert that may then fail. */
export const ATTACH_OUTPUT = '$attachOutput';

/**
 * Ours. On requests for a session it is the time of the token's grant, then a space and the execution's id. On a call
 * without a reservation it is `none`. An agent refuses what comes late from an earlier holder.
 */
export const LEASE_HEADER = 'stride-lease';
export const NO_LEASE = 'none';

/** The token attribute that routing looks at, and its value on a Node.js agent. */
export const AGENT_TYPE = '$agenttype';
export const NODE_AGENT = 'node';
export const JAVA_AGENT = 'default';
export const DOTNET_AGENT = 'dotnet';

/** A keyword's type decides on its agent, unless its routing names another. */
export function agentTypeOf(keyword: { agentType: string }, routing: Record<string, string>): string {
  return routing[AGENT_TYPE] ?? keyword.agentType;
}

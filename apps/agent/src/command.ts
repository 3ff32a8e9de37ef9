import { loadConfig, parseServiceArguments, SERVICE_OVERRIDES } from '@stride/config';
import type { ServiceArguments } from '@stride/config';
import { isObject } from '@stride/protocol';
import { createServiceLogger, isLoopback } from '@stride/service';
import { onStopSignal } from '@stride/system';
import { Agent } from './agent.ts';
import { agentSettings } from './settings.ts';
import type { AgentSettings } from './settings.ts';

/** What an agent started without a file uses. */
const WITHOUT_FILE = { gridHost: 'http://localhost:8081', tokenGroups: [{ capacity: 10 }] };
const PROPERTY = /^property\.(.+)/i;

/** `stride agent`. Resolves when the agent has stopped. */
export async function runAgentCommand(args: readonly string[]): Promise<void> {
  const parsed = parseServiceArguments(args, SERVICE_OVERRIDES.agent);
  const { settings, usedVariables, unusedNames, warnings } = loadConfig(agentSettings, parsed, (data) =>
    withOverrides(data, parsed),
  );
  if (parsed.file === undefined && servesThisMachineOnly(settings)) settings.agentHost = '127.0.0.1';
  const logger = createServiceLogger(settings.logging);
  for (const warning of warnings) logger.warn(warning);
  // Only a warning, since Step's agents take any name.
  for (const name of unusedNames.filter((other) => !PROPERTY.test(other)))
    logger.warn(`-${name}= has no effect: it is no override, and the file has no placeholder \${${name}}.`);
  const agent = await Agent.start(settings, logger, usedVariables);
  onStopSignal((count) => void (count === 1 ? agent.drainAndStop() : agent.stopNow()));
  await agent.stopped;
}

/** A file may be Step's, whose controller can be in a container behind a port on localhost, so that is left as it is. */
function servesThisMachineOnly({ gridHost, gridSecurity, agentHost, agentUrl, bindAddress }: AgentSettings): boolean {
  return isLoopback(new URL(gridHost).hostname) && !(gridSecurity.jwtSecretKey ?? agentHost ?? agentUrl ?? bindAddress);
}

function withOverrides(
  data: Record<string, unknown>,
  { file, values, overrides }: ServiceArguments,
): Record<string, unknown> {
  const result: Record<string, unknown> = { ...(file === undefined && WITHOUT_FILE), ...data, ...overrides };
  for (const [name, value] of values) {
    const property = PROPERTY.exec(name)?.[1];
    if (property) result.properties = { ...(isObject(result.properties) && result.properties), [property]: value };
  }
  return result;
}

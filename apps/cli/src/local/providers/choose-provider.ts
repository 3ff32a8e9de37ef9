import { DOTNET_AGENT, InputError, JAVA_AGENT, NODE_AGENT } from '@stride/protocol';
import type { Options } from '../../options/options.ts';
import { installedDotNetAgent } from './dotnet-agent.ts';
import { lacking } from './installed.ts';
import { installedJavaAgent } from './java-agent.ts';
import { installedNodeAgent } from './node-agent.ts';
import { ownAgent } from './own-agent.ts';
import type { OwnAgentOptions } from './own-agent.ts';
import type { AgentProvider } from './provider.ts';

/** The provider of an `$agenttype`. Rejects with what to install or set, if this machine has none. */
export async function chooseProvider(
  agentType: string,
  options: Options,
  own: OwnAgentOptions,
): Promise<AgentProvider> {
  if (agentType === NODE_AGENT) {
    const home = options.text('localAgentNode');
    if (home && own.isShared)
      throw lacking("Step's Node.js agent has no shared mode. Remove --localAgentNode or --localAgentSharedMode.");
    return home ? installedNodeAgent(home) : ownAgent(own);
  }
  if (agentType === JAVA_AGENT) {
    return installedJavaAgent(options.text('localAgentJava'), options.list('localAgentVmArgs'));
  }
  if (agentType === DOTNET_AGENT) {
    return installedDotNetAgent(options.text('localAgentDotNet') ?? process.env.STEP_DOTNET_AGENT_HOME);
  }
  throw new InputError(
    'AGENT_NOT_AVAILABLE',
    `A local run has agents of the types ${NODE_AGENT}, ${JAVA_AGENT} and ${DOTNET_AGENT} only. Route to one of those.`,
  );
}

import { hostname } from 'node:os';
import { isLoopback, urlOf } from '@stride/service';
import type { AgentSettings } from './settings.ts';

/** An agent that advertises a loopback address listens on nothing else. No host means every interface. */
export function listenAddress({ agentPort, agentHost, agentUrl, bindAddress }: AgentSettings): {
  host: string | undefined;
  port: number;
} {
  const url = agentUrl === undefined ? undefined : new URL(agentUrl);
  const advertised = url?.hostname ?? agentHost ?? '';
  const loopback = advertised === 'localhost' ? '127.0.0.1' : advertised.replace(/[[\]]/g, '');
  return {
    host: bindAddress ?? (isLoopback(advertised) ? loopback : undefined),
    port: agentPort ?? Number(url?.port ?? 0),
  };
}

export function advertisedUrl({ agentUrl, agentHost, bindAddress, ssl }: AgentSettings, port: number): string {
  const isOneAddress = bindAddress !== undefined && !['0.0.0.0', '::'].includes(bindAddress);
  const host = agentHost ?? (isOneAddress ? bindAddress : hostname());
  return agentUrl ?? urlOf(host, port, ssl);
}

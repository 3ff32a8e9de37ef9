// What the agents of a Step installation have in common.
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { InputError } from '@stride/protocol';
import { gridSettings } from './provider.ts';
import type { Launch } from './provider.ts';

export const EXECUTABLE_ENDING = process.platform === 'win32' ? '.exe' : '';

export function lacking(message: string): InputError {
  return new InputError('AGENT_NOT_AVAILABLE', message);
}

export function isFile(file: string): boolean {
  return fs.existsSync(file) && fs.statSync(file).isFile();
}

/** Resolves to the file. JSON is YAML too, and needs no thought about what a path holds. */
export async function writeAgentConf(launch: Launch, own: Record<string, unknown>): Promise<string> {
  const file = path.join(launch.directory, 'AgentConf.yaml');
  const settings = { ...(await gridSettings(launch)), workingDir: './work', ...own };
  fs.writeFileSync(file, JSON.stringify(settings, null, 2), { mode: 0o600 });
  return file;
}

/** For an agent that cannot choose a port itself. */
export async function freeAddress(): Promise<{ agentPort: number; agentUrl: string }> {
  // These agents listen on every interface, so the port must be free on all of them.
  const server = net.createServer().listen(0);
  await once(server, 'listening');
  const address = server.address();
  await once(server.close(), 'close');
  const agentPort = typeof address === 'object' && address ? address.port : 0;
  return { agentPort, agentUrl: `http://127.0.0.1:${agentPort}` };
}

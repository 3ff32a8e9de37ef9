import type { AgentStatus, GridStatus } from '@stride/controller';
import { InputError } from '@stride/protocol';
import { count, formatDuration, oneLine } from '@stride/reports';
import type { Terminal } from '@stride/reports';
import { pause } from '@stride/system';
import { EXIT } from '../exit-codes.ts';
import type { Options } from '../options/options.ts';
import { formatTable } from '../table.ts';
import { ControllerClient } from './controller-client.ts';

const DEFAULT_URL = 'http://127.0.0.1:8081';
const CHANGE_WITHIN_MS = 600_000;

/** `stride grid status`. */
export async function showStatus(options: Options, terminal: Terminal): Promise<number> {
  const status: GridStatus = await new ControllerClient(options, DEFAULT_URL).send('GET', '/rest/grid/status');
  const waiting = status.waiting.map(
    (group) =>
      `Waiting: ${count(group.count, 'request')} for ${oneLine(group.criteria)}, the oldest for ${formatDuration(group.waitedMs)}`,
  );
  terminal.print(
    ...(options.flag('json') ? [JSON.stringify(status, null, 2)] : [...tableOf(status.agents, terminal), ...waiting]),
  );
  return EXIT.passed;
}

/** `stride grid drain` and `stride grid resume`. */
export async function changeAgents(
  action: 'drain' | 'resume',
  names: string[],
  options: Options,
  terminal: Terminal,
): Promise<number> {
  if (options.flag('all') === names.length > 0) {
    throw new InputError('BAD_USAGE', `Say which agents to ${action}.`, {
      hint: 'Give their ids, URLs or hosts, or else --all.',
    });
  }
  const controller = new ControllerClient(options, DEFAULT_URL);
  let { agents }: Pick<GridStatus, 'agents'> = await controller.send(
    'POST',
    `/rest/grid/${action}`,
    JSON.stringify({ agents: names }),
    CHANGE_WITHIN_MS,
  );
  const ids = new Set(agents.map(({ id }) => id));
  while (options.flag('wait') && agents.some(({ holders }) => holders.length > 0)) {
    await pause(500);
    const status: GridStatus = await controller.ask('/rest/grid/status');
    agents = status.agents.filter(({ id }) => ids.has(id));
  }
  terminal.print(...(options.flag('json') ? [JSON.stringify({ agents }, null, 2)] : tableOf(agents, terminal)));
  return EXIT.passed;
}

function tableOf(agents: AgentStatus[], terminal: Terminal): string[] {
  if (agents.length === 0) return ['No agent is connected.'];
  const header = ['AGENT', 'URL', 'FREE', 'IN USE', 'DRAINING', 'DRAINED', 'ERROR', 'ATTRIBUTES'];
  const rows = agents.map(({ id, url, tokens, attributes }) => {
    const counts = [tokens.FREE, tokens.IN_USE, tokens.MAINTENANCE_REQUESTED, tokens.MAINTENANCE, tokens.ERROR].map(
      String,
    );
    const own = Object.entries(attributes).map((attribute) => attribute.join('='));
    return [id.slice(0, 8), url, ...counts, own.join(' ')].map((cell) => oneLine(cell));
  });
  const errors = agents.flatMap(({ id, errors: messages }) =>
    messages.map((message) => `Error on ${oneLine(id.slice(0, 8))}: ${oneLine(message)}`),
  );
  return [...formatTable(header, rows, terminal), ...errors];
}

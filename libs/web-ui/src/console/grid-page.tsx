import { formatDuration } from '@stride/reports';
import { Fragment } from 'preact';
import { counted, formatNumber } from '../parts/format.ts';
import { Card, Empty, Figures, Heading, Pager, skipOf, Table } from '../parts/layout.tsx';
import { linkTo, queryText, useTitle } from '../parts/route.ts';
import type { Route } from '../parts/route.ts';
import type { GridAnswer, Site, Waiting } from './answers.ts';
import { CONTROLLER_URL, usePolled } from './api.ts';
import { Filters, Loaded, useAction } from './controls.tsx';
import {
  AgentActions,
  agentLink,
  Attributes,
  Cache,
  describeTokens,
  HeldBy,
  cacheFigure,
  STATES,
  TokenBar,
  tokenFigures,
  totalOf,
} from './grid-parts.tsx';

export const GRID_EVERY_MS = 2_000;
const FILTERS = {
  '': 'Any state',
  ...Object.fromEntries(Object.entries(STATES).map(([state, { text }]) => [state, text])),
};

export function GridPage({ route }: { route: Route }) {
  const { find, state, proxy } = route.query;
  const polled = usePolled<GridAnswer>(
    `console/grid${queryText({ find, state, proxy, skip: skipOf(route) })}`,
    GRID_EVERY_MS,
  );
  useTitle('Grid');
  return (
    <Loaded polled={polled}>
      {(grid) => {
        const agents = grid.sites.reduce((sum, site) => sum + site.agents, 0);
        const waiting = grid.waitingCount;
        return (
          <>
            <Heading
              title="Grid"
              below={`${counted(agents, 'agent')} with ${counted(totalOf(grid.tokens), 'token')}`}
            />
            <Figures
              figures={[
                ...tokenFigures(grid.tokens),
                { label: 'Waiting', value: formatNumber(waiting), tone: waiting > 0 ? 'warn' : 'quiet' },
                cacheFigure("The controller's cache", grid.cache),
              ]}
            />
            {waiting > 0 && <WaitingCard {...grid} />}
            {agents > 0 ? (
              <Agents grid={grid} route={route} refresh={polled.refresh} />
            ) : (
              <Empty title="No agent is connected" command={`stride agent -gridHost=${CONTROLLER_URL}`}>
                Start one that registers here. It appears within a few seconds.
              </Empty>
            )}
          </>
        );
      }}
    </Loaded>
  );
}

function WaitingCard({ waiting, waitingCount }: GridAnswer) {
  const unlisted = waiting.reduce((left, { count }) => left - count, waitingCount);
  return (
    <Card title="Waiting for a token">
      <Table label="Waiting requests" columns={['Wanted', 'Why', '>Requests', '>Longest wait']}>
        {waiting.map((row) => (
          <tr key={row.criteria}>
            <th scope="row">
              <code>{row.criteria}</code>
            </th>
            <td>{reasonOf(row)}</td>
            <td class="number">{formatNumber(row.count)}</td>
            <td class="number">{formatDuration(row.waitedMs)}</td>
          </tr>
        ))}
      </Table>
      {unlisted > 0 && <div class="pager">And {counted(unlisted, 'more request')}.</div>}
    </Card>
  );
}

function reasonOf({ matching }: Waiting): string {
  if (totalOf(matching) === 0) return 'No agent has these attributes. Start one that has, or change the routing.';
  if (matching.FREE) return 'A token is free, and is about to be granted.';
  const remedy = matching.IN_USE ? 'Wait, or add agents.' : matching.ERROR ? 'Clear the errors.' : 'Resume an agent.';
  return `No matching token is free: ${describeTokens(matching)}. ${remedy}`;
}

function Agents({ grid, route, refresh }: { grid: GridAnswer; route: Route; refresh: () => void }) {
  const { agents, sites, total } = grid;
  const action = useAction();
  const hasProxies = sites.some(({ proxy }) => proxy !== undefined);
  return (
    <>
      {action.problem}
      {hasProxies && <Sites sites={sites} chosen={route.query.proxy} />}
      <Card title="Agents" aside={<Filters route={route} placeholder="Host, attribute or holder" states={FILTERS} />}>
        {total === 0 ? (
          <Empty title="No agent matches">
            Change the filter, or <a href="#/grid">show all agents</a>.
          </Empty>
        ) : (
          <Table label="Agents" columns={['Agent', 'Tokens', 'Held by', 'Cache', '-Actions']}>
            {agents.map((agent, index) => (
              <Fragment key={agent.id}>
                {hasProxies && (index === 0 || agent.proxy !== agents[index - 1]?.proxy) && (
                  <tr class="group">
                    <td colSpan={5}>{agent.proxy === undefined ? 'Connected directly' : `Behind ${agent.proxy}`}</td>
                  </tr>
                )}
                <tr>
                  <th scope="row">
                    <a href={agentLink(agent)}>{agent.name}</a>
                    <Attributes attributes={agent.attributes} />
                  </th>
                  <td>
                    <TokenBar tokens={agent.tokens} />
                    {agent.error && <small class="bad cut">{agent.error}</small>}
                  </td>
                  <td>
                    <HeldBy holder={agent.holder} others={agent.held - 1} />
                  </td>
                  <td>
                    <Cache cache={agent.cache} />
                  </td>
                  <td>
                    <AgentActions agent={agent} action={action} onDone={refresh} />
                  </td>
                </tr>
              </Fragment>
            ))}
          </Table>
        )}
        <Pager route={route} total={total} />
      </Card>
    </>
  );
}

function Sites({ sites, chosen }: { sites: Site[]; chosen: string | undefined }) {
  return (
    <Card title="Proxies" aside={chosen !== undefined && <a href="#/grid">Show all agents</a>}>
      <Table label="Proxies" columns={['Proxy', '>Agents', 'Tokens', 'Cache']}>
        {sites.map(({ proxy, agents, tokens, cache }) =>
          proxy === undefined ? null : (
            <tr key={proxy} class={proxy === chosen ? 'chosen' : undefined}>
              <th scope="row">
                <a href={linkTo(['grid'], { proxy })}>{proxy}</a>
              </th>
              <td class="number">{formatNumber(agents)}</td>
              <td>
                <TokenBar tokens={tokens} />
              </td>
              <td>
                <Cache cache={cache} />
              </td>
            </tr>
          ),
        )}
      </Table>
    </Card>
  );
}

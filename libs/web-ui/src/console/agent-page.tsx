import { Card, Empty, Figures, Heading, Pager, skipOf, Table } from '../parts/layout.tsx';
import { queryText, useTitle } from '../parts/route.ts';
import type { Route } from '../parts/route.ts';
import type { AgentAnswer } from './answers.ts';
import { usePolled } from './api.ts';
import { Loaded, useAction } from './controls.tsx';
import { GRID_EVERY_MS } from './grid-page.tsx';
import { AgentActions, Attributes, cacheFigure, HeldBy, STATES, tokenFigures } from './grid-parts.tsx';

export function AgentPage({ id, route }: { id: string; route: Route }) {
  const polled = usePolled<AgentAnswer>(`console/agents/${id}${queryText({ skip: skipOf(route) })}`, GRID_EVERY_MS);
  const action = useAction();
  useTitle(polled.answer?.agent.name ?? 'Agent');
  const missing = (
    <Empty title="This agent is not connected">
      It has stopped, or has restarted under a new id. Look for it in <a href="#/grid">the grid</a>.
    </Empty>
  );
  return (
    <Loaded polled={polled} missing={missing}>
      {({ agent, tokens, total }) => {
        return (
          <>
            <Heading
              above={<a href="#/grid">Grid</a>}
              title={agent.name}
              badge={<Attributes attributes={agent.attributes} />}
              below={`${agent.proxy === undefined ? 'Connected directly' : `Behind ${agent.proxy}`} · ${agent.id}`}
            >
              <AgentActions agent={agent} action={action} onDone={polled.refresh} />
            </Heading>
            {action.problem}
            <Figures figures={[...tokenFigures(agent.tokens), cacheFigure('Cache', agent.cache)]} />
            <Card title="Tokens">
              <Table label="Tokens" columns={['Token', 'State', 'Held by', 'Error']}>
                {tokens.map((token) => (
                  <tr key={token.id}>
                    <th scope="row">
                      <code>{token.id}</code>
                      <Attributes attributes={token.attributes} />
                    </th>
                    <td>
                      <span class={`badge ${STATES[token.state].tone}`}>{STATES[token.state].text}</span>
                    </td>
                    <td>
                      <HeldBy holder={token.holder} />
                    </td>
                    <td class={token.error ? 'bad' : 'muted'}>{token.error ?? '–'}</td>
                  </tr>
                ))}
              </Table>
              <Pager route={route} total={total} />
            </Card>
          </>
        );
      }}
    </Loaded>
  );
}

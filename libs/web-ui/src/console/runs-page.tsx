import { formatDuration } from '@stride/reports';
import { formatNumber, formatTime } from '../parts/format.ts';
import { Card, Empty, Heading, Pager, skipOf, Table } from '../parts/layout.tsx';
import { linkTo, queryText, useTitle } from '../parts/route.ts';
import type { Route } from '../parts/route.ts';
import { StatusBadge } from '../parts/status.tsx';
import type { RunRow, RunsAnswer } from './answers.ts';
import { CONTROLLER_URL, usePolled } from './api.ts';
import { Filters, Loaded } from './controls.tsx';

const FILTERS = { '': 'Any result', running: 'Running', passed: 'Passed', other: 'Did not pass' };

export function originOf({ scheduleName, user }: RunRow): string | undefined {
  return scheduleName ? `by the schedule ${scheduleName}` : user && `by ${user}`;
}

export function RunsPage({ route }: { route: Route }) {
  const { find, state } = route.query;
  const polled = usePolled<RunsAnswer>(`console/runs${queryText({ find, state, skip: skipOf(route) })}`, 2_000);
  useTitle('Runs');
  return (
    <Loaded polled={polled}>
      {({ runs, total, isTotalKnown, isEmpty }) => (
        <>
          <Heading title="Runs" below="The newest first" />
          {isEmpty ? (
            <Empty title="Nothing has run yet" command={`stride ap execute --stepUrl=${CONTROLLER_URL}`}>
              Run <a href="#/packages">a deployed package</a>, or send one from its folder:
            </Empty>
          ) : (
            <Card
              title="All runs"
              aside={<Filters route={route} placeholder="Plan, package or schedule" states={FILTERS} />}
            >
              {runs.length > 0 ? (
                <RunTable runs={runs} />
              ) : (
                <Empty title="No run matches">
                  Change the filter, or <a href="#/executions">show all runs</a>.
                </Empty>
              )}
              <Pager route={route} total={total} isTotalKnown={isTotalKnown} />
            </Card>
          )}
        </>
      )}
    </Loaded>
  );
}

function RunTable({ runs }: { runs: RunRow[] }) {
  return (
    <Table label="Runs" columns={['Plan', 'Result', 'Started', '>Calls', '>Failures', '>Duration']}>
      {runs.map((run) => (
        <tr key={run.id}>
          <th scope="row">
            <div class="two-lines">
              <a href={linkTo(['executions', run.id])}>{run.planName}</a>
              <small>{run.packageName}</small>
            </div>
          </th>
          <td>
            <StatusBadge status={run.status} />
          </td>
          <td>
            <div class="two-lines">
              {formatTime(run.startedAtMs)}
              <small>{originOf(run)}</small>
            </div>
          </td>
          <td class="number">{run.calls === undefined ? '–' : formatNumber(run.calls)}</td>
          <td class={run.failures > 0 ? 'number bad' : 'number muted'}>{formatNumber(run.failures)}</td>
          <td class="number">{formatDuration(run.durationMs)}</td>
        </tr>
      ))}
    </Table>
  );
}

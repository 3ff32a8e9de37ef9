import { failureCountOf, formatDuration } from '@stride/reports';
import type { PageData, PlanReport } from '@stride/reports';
import { counted, formatNumber, formatTime } from '../parts/format.ts';
import { Card, Figures, Heading, PAGE_SIZE, Pager, Shell, skipOf, Table } from '../parts/layout.tsx';
import { linkTo, useRoute, useTitle } from '../parts/route.ts';
import type { Route } from '../parts/route.ts';
import { LOOKS, StatusBadge, WORST_FIRST } from '../parts/status.tsx';
import { Failure, FAILURES_PER_PAGE } from '../run/failures.tsx';
import { RunView } from '../run/run-view.tsx';
import { readerOf } from './embedded.ts';

interface Props {
  data: PageData;
  route: Route;
}

/** A report of several plans opens on their verdict, and one of a single plan on that plan. */
export function ReportPage({ data }: { data: PageData }) {
  const route = useRoute();
  const plan = data.plans[data.plans.length === 1 ? 0 : Number(route.path[1]) - 1];
  return (
    <Shell view={plan?.id ?? ''} nav={<span class="muted">Report</span>}>
      {plan ? <Plan plan={plan} data={data} route={route} /> : <Overview data={data} route={route} />}
    </Shell>
  );
}

function Plan({ plan, data, route }: Props & { plan: PlanReport }) {
  const { id, root, status, startedAtMs } = plan;
  const link = data.links?.[id];
  useTitle(`${LOOKS[status].text}: ${root.name}`);
  return (
    <>
      <Heading
        above={data.plans.length > 1 && <a href="#/">All plans</a>}
        title={root.name}
        badge={<StatusBadge status={status} />}
        below={`Started ${formatTime(startedAtMs)}`}
      >
        {link && (
          <a class="button" href={link}>
            Open on the controller
          </a>
        )}
      </Heading>
      <RunView report={plan} route={route} read={readerOf(data, id)} />
    </>
  );
}

function Overview({ data, route }: Props) {
  const rank = ({ status }: PlanReport) => WORST_FIRST.indexOf(status);
  const rows = data.plans
    .map((plan, index) => ({ plan, path: ['plans', String(index + 1)] }))
    .sort((a, b) => Math.min(rank(a.plan) || 1, 3) - Math.min(rank(b.plan) || 1, 3));
  const { plans } = data;
  const sum = (part: (plan: PlanReport) => number) => plans.reduce((total, plan) => total + part(plan), 0);
  const passed = sum(({ status }) => Number(status === 'PASSED'));
  const failed = sum(({ status }) => Number(LOOKS[status].tone === 'bad'));
  const all = counted(plans.length, 'plan');
  const verdict =
    failed > 0
      ? `${failed} of ${all} failed`
      : passed < plans.length
        ? `${passed} of ${all} passed`
        : `All ${all} passed`;
  const startMs = Math.min(...plans.map(({ startedAtMs }) => startedAtMs));
  const endMs = Math.max(...plans.map(({ startedAtMs, durationMs }) => startedAtMs + durationMs));
  // The first of each plan come first, so that one noisy plan cannot hide the others.
  const failures = rows
    .flatMap((row) => row.plan.failures.map((failure, turn) => ({ ...row, failure, turn })))
    .sort((a, b) => a.turn - b.turn);
  const skip = skipOf(route, rows.length);
  useTitle(verdict);
  return (
    <>
      <Heading
        title={verdict}
        badge={<StatusBadge status={WORST_FIRST[Math.min(...plans.map(rank))] ?? 'NORUN'} />}
        below={`Started ${formatTime(startMs)}`}
      />
      <Figures
        figures={[
          { label: 'Plans passed', value: formatNumber(passed), note: `of ${formatNumber(plans.length)}` },
          { label: 'Duration', value: formatDuration(endMs - startMs) },
          { label: 'Keyword calls', value: formatNumber(sum(({ calls }) => calls ?? 0)) },
          {
            label: 'Failures',
            value: formatNumber(sum(failureCountOf)),
            tone: failures.length > 0 ? 'bad' : undefined,
          },
        ]}
      />
      {failures.length > 0 && <h2 class="section">Failures</h2>}
      {failures.slice(0, FAILURES_PER_PAGE).map(({ plan, path, failure }, index) => (
        <Failure
          key={index}
          failure={failure}
          read={readerOf(data, plan.id)}
          link={linkTo(path, { tab: 'steps', node: failure.nodeId })}
          isOpen={failures.length === 1}
        />
      ))}
      {failures.length > FAILURES_PER_PAGE && (
        <p class="muted">Open a plan to see the other {counted(failures.length - FAILURES_PER_PAGE, 'failure')}.</p>
      )}
      <Card title="Plans">
        <Table label="Plans" columns={['Plan', 'Result', '>Calls', '>Failures', '>Duration']}>
          {rows.slice(skip, skip + PAGE_SIZE).map(({ plan, path }) => (
            <tr key={plan.id}>
              <th scope="row">
                <a href={linkTo(path)}>{plan.root.name}</a> {plan.timeline && <span class="tag">load</span>}
              </th>
              <td>
                <StatusBadge status={plan.status} />
              </td>
              <td class="number">{plan.calls === undefined ? '–' : formatNumber(plan.calls)}</td>
              <td class={plan.failures.length > 0 ? 'number bad' : 'number muted'}>
                {formatNumber(failureCountOf(plan))}
              </td>
              <td class="number">{formatDuration(plan.durationMs)}</td>
            </tr>
          ))}
        </Table>
        <Pager route={route} total={rows.length} />
      </Card>
    </>
  );
}

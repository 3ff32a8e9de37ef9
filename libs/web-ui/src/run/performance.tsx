import { formatDuration, formatMetric, formatRate, formatShare, METRIC_COLUMNS } from '@stride/reports';
import type { LiveReport, MetricSummary, Series, Timeline } from '@stride/reports';
import { Chart } from '../parts/chart.tsx';
import { formatNumber } from '../parts/format.ts';
import { Card, Empty, Table } from '../parts/layout.tsx';
import { adjust } from '../parts/route.ts';
import type { Route } from '../parts/route.ts';

const COLUMNS = ['Name', '>Count', '>Errors', '>Rate', '>Min', '>Mean', '>p50', '>p90', '>p95', '>p99', '>Max'];
const TYPE_TAGS = { keyword: '', custom: 'custom', testcase: 'test case' };

/** The measurements in total, and for a load plan over time. */
export function Performance({ report, route }: { report: LiveReport; route: Route }) {
  const { timeline, measurements, metrics, durationMs } = report;
  if (measurements.length === 0 && !metrics)
    return (
      <Empty title="No measurements">
        Each keyword call gives one, and so does a step with <code>instrumentNode</code>.
      </Empty>
    );
  const chosen = measurements[Number(route.query.measurement)];
  return (
    <>
      {timeline && (
        <>
          <label class="field inline">
            <span class="label">Charts of</span>
            <select
              value={chosen?.series ? route.query.measurement : ''}
              onChange={({ currentTarget }) => adjust(route, { measurement: currentTarget.value })}
            >
              <option value="">All keyword calls</option>
              {measurements.map(
                ({ name, type, series }, index) =>
                  series && (
                    <option key={index} value={index}>
                      {type === 'keyword' ? name : `${name} (${TYPE_TAGS[type]})`}
                    </option>
                  ),
              )}
            </select>
          </label>
          <Charts series={chosen?.series ?? timeline.calls} timeline={timeline} durationMs={durationMs} />
        </>
      )}
      <Card title="Measurements">
        <Table label="Measurements" columns={COLUMNS}>
          {measurements.map(({ name, type, count, errors, perSecond, ...times }, index) => (
            <tr key={index}>
              <th scope="row">
                {name} {TYPE_TAGS[type] && <span class="tag">{TYPE_TAGS[type]}</span>}
              </th>
              <td class="number">{formatNumber(count)}</td>
              <td class={errors > 0 ? 'number bad' : 'number muted'}>
                {errors > 0 ? `${formatNumber(errors)} (${formatShare(errors, count)})` : 0}
              </td>
              <td class="number">{perSecond === undefined ? '–' : formatRate(perSecond)}</td>
              {[times.minMs, times.meanMs, times.p50Ms, times.p90Ms, times.p95Ms, times.p99Ms, times.maxMs].map(
                (ms) => (
                  <td class="number">{formatDuration(ms)}</td>
                ),
              )}
            </tr>
          ))}
        </Table>
      </Card>
      {metrics && <Metrics metrics={metrics} />}
    </>
  );
}

function Metrics({ metrics }: { metrics: MetricSummary[] }) {
  const columns = METRIC_COLUMNS.map((title) => `>${title.charAt(0).toUpperCase()}${title.slice(1)}`);
  return (
    <Card title="Metrics">
      <Table label="Metrics" columns={['Name', ...columns]}>
        {metrics.map(formatMetric).map(([name, ...cells], index) => (
          <tr key={index}>
            <th scope="row">
              {name} <span class="tag">{metrics[index]?.type}</span>
            </th>
            {cells.map((cell) => (
              <td class="number">{cell}</td>
            ))}
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function Charts({
  series,
  timeline: { slotMs, users },
  durationMs,
}: {
  series: Series;
  timeline: Timeline;
  durationMs: number;
}) {
  const { count, errors, p50Ms, p95Ms, p99Ms } = series;
  const seconds = count.map((_, at) => (at < count.length - 1 ? (at + 1) * slotMs : Math.max(1, durationMs)) / 1000);
  const rates = count.map((number, at) => number / ((seconds[at] ?? 0) - (seconds[at - 1] ?? 0)));
  const shares = count.map((number, at) => (number > 0 ? (100 * (errors[at] ?? 0)) / number : null));
  const percent = (value: number) => `${Number(value.toPrecision(3))}%`;
  const time = (ms: number) =>
    ms < 1000 ? `${Number(ms.toPrecision(3))} ms` : `${Number((ms / 1000).toPrecision(3))} s`;
  return (
    <div class="charts">
      <Chart
        title="Throughput"
        seconds={seconds}
        floor={1}
        lines={[
          { label: 'Rate', values: rates, color: 'accent', format: formatRate, isFilled: true },
          { label: 'Users', values: users, color: 'muted', format: formatNumber, isAside: true },
        ]}
      />
      <Chart
        title="Error rate"
        seconds={seconds}
        floor={1}
        lines={[{ label: 'Errors', values: shares, color: 'bad', format: percent, isFilled: true }]}
      />
      <Chart
        title="Latency"
        seconds={seconds}
        floor={0.1}
        lines={[
          { label: 'p50', values: p50Ms, color: 'chart-1', format: time },
          { label: 'p95', values: p95Ms, color: 'accent', format: time },
          { label: 'p99', values: p99Ms, color: 'chart-2', format: time },
        ]}
      />
    </div>
  );
}

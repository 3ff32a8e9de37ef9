import { formatDuration, isTimed, nodesOf } from '@stride/reports';
import type { LiveReport, ReportNode, StepSample } from '@stride/reports';
import { useMemo } from 'preact/hooks';
import { counted, formatNumber } from '../parts/format.ts';
import { adjust, linkWith } from '../parts/route.ts';
import type { Route } from '../parts/route.ts';
import { LOOKS, StatusBadge, WORST_FIRST } from '../parts/status.tsx';
import type { ReadFile } from './attachment.tsx';
import { CallDetails, TextBlock } from './call-details.tsx';
import { Failure } from './failures.tsx';
import { PlanTree, statusOf } from './plan-tree.tsx';

interface Props {
  report: LiveReport;
  route: Route;
  read: ReadFile;
}

const MAX_CAUSES = 5;

/** The plan's tree, and beside it the runs of the selected node and the failures at or below it. */
export function Steps({ report: { root, failures }, route, read }: Props) {
  const firstOfInterest = useMemo(
    () => failures[0]?.nodeId ?? nodesOf(root).find(({ samples }) => samples[0]?.call)?.id ?? 0,
    [],
  );
  const line = lineTo(root, Number(route.query.node ?? firstOfInterest)) ?? [root];
  const node = line.at(-1) ?? root;
  const ids = new Set(nodesOf(node).map(({ id }) => id));
  // A call shows its own error with its run.
  if (node.samples.some(({ call }) => call)) ids.delete(node.id);
  const causes = failures.flatMap((failure, index) => (ids.has(failure.nodeId) ? { failure, index } : []));
  return (
    <div class="steps">
      <PlanTree root={root} line={line} onSelect={({ id }) => adjust(route, { node: id, run: undefined })} />
      <div class="beside">
        <NodeDetails node={node} route={route} read={read} />
        {causes.slice(0, MAX_CAUSES).map(({ failure, index }) => (
          <Failure
            key={`${node.id} ${index}`}
            failure={failure}
            read={read}
            link={failure.nodeId === node.id ? undefined : linkWith(route, { node: failure.nodeId, run: undefined })}
            isOpen={failure.nodeId === node.id && causes.length === 1}
          />
        ))}
      </div>
    </div>
  );
}

function NodeDetails({ node, route, read }: Omit<Props, 'report'> & { node: ReportNode }) {
  const { label, control, at, runs, running, byStatus, totalMs, samples } = node;
  const firstFailed = samples.find(({ status }) => LOOKS[status].tone === 'bad');
  const sample = samples[Number(route.query.run)] ?? firstFailed ?? samples[0];
  const totals = [
    ...WORST_FIRST.flatMap((status) =>
      byStatus[status] ? `${formatNumber(byStatus[status])} ${LOOKS[status].text.toLowerCase()}` : [],
    ),
    ...(running ? [`${formatNumber(running)} running`] : []),
    ...(isTimed(node) ? [`mean ${formatDuration(totalMs / runs)}`] : []),
  ];
  return (
    <section class="card node" aria-label="The selected step">
      <header>
        <div class="grow">
          <h2>{label}</h2>
          <p class="muted">{[control, at].filter(Boolean).join(' · ')}</p>
        </div>
        <StatusBadge status={statusOf(node)} />
      </header>
      <div class="blocks">
        {runs > 1 && (
          <div class="wide block">
            <p>
              <strong>{counted(runs, 'run')}:</strong> {totals.join(', ')}
            </p>
            {samples.length > 0 && (
              <label class="field">
                <span class="label">
                  {samples.length < runs ? `${formatNumber(samples.length)} of them are kept` : 'Show'}
                </span>
                <select
                  value={sample && samples.indexOf(sample)}
                  onChange={({ currentTarget }) => adjust(route, { node: node.id, run: currentTarget.value })}
                >
                  {samples.map((one, index) => (
                    <option key={index} value={index}>
                      {LOOKS[one.status].text} · {one.place.join(' › ') || `Run ${index + 1}`} ·{' '}
                      {formatDuration(one.durationMs)}
                    </option>
                  ))}
                </select>
              </label>
            )}
          </div>
        )}
        {sample && <SampleDetails sample={sample} read={read} />}
        {runs === 0 && <p class="wide muted">{running ? 'This step is running.' : 'This step has not run.'}</p>}
      </div>
    </section>
  );
}

function SampleDetails({ sample, read }: { sample: StepSample; read: ReadFile }) {
  const { startMs, durationMs, error, details, call } = sample;
  return (
    <>
      <p class="wide muted">
        {call && `Called ${call.keyword}. `}Began {formatDuration(Math.max(0, startMs))} into the plan, and took{' '}
        {formatDuration(durationMs)}.
      </p>
      <TextBlock label="Error" text={error} isWide />
      <TextBlock label="Details" text={details === error ? '' : details} isWide />
      {call && <CallDetails call={call} error={error} read={read} />}
    </>
  );
}

function lineTo(node: ReportNode, id: number): ReportNode[] | undefined {
  if (node.id === id) return [node];
  for (const child of node.children) {
    const below = lineTo(child, id);
    if (below) return [node, ...below];
  }
  return undefined;
}

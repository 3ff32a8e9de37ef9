import { attachmentsOf, failureCountOf, formatDuration, formatRate, formatShare, nodesOf } from '@stride/reports';
import type { LiveReport } from '@stride/reports';
import { useMemo, useState } from 'preact/hooks';
import { counted, formatNumber, withoutColors } from '../parts/format.ts';
import { Card, Empty, Figures, Notice, PAGE_SIZE, Pager, skipOf } from '../parts/layout.tsx';
import type { Figure } from '../parts/layout.tsx';
import { linkTo } from '../parts/route.ts';
import type { Route } from '../parts/route.ts';
import type { RunStatus } from '../parts/status.tsx';
import { Attachment } from './attachment.tsx';
import type { ReadFile } from './attachment.tsx';
import { Failure, FAILURES_PER_PAGE } from './failures.tsx';
import { Performance } from './performance.tsx';
import { statusOf } from './plan-tree.tsx';
import { Steps } from './steps.tsx';

interface Props {
  report: LiveReport;
  route: Route;
  read: ReadFile;
}

const OPEN_FAILURES = 3;

/** One run of a plan, as both the report and the console show it. */
export function RunView(props: Props & { elapsedMs?: number }) {
  const { report, route, elapsedMs = report.durationMs } = props;
  const attachments = useMemo(() => attachmentsOf(report), [report]);
  // Chosen once, so that a live view does not change its tab under the reader.
  const [firstTab] = useState(firstTabOf(report));
  const tabs = [
    { name: 'failures', title: 'Failures', count: failureCountOf(report), View: Failures },
    { name: 'steps', title: 'Steps', count: 0, View: Steps },
    { name: 'performance', title: 'Performance', count: 0, View: Performance },
    { name: 'files', title: 'Files', count: attachments.length, View: Files },
  ];
  const current = tabs.find(({ name }) => name === route.query.tab) ?? tabs.find(({ name }) => name === firstTab);
  return (
    <>
      <Figures figures={figuresOf(report, elapsedMs)} />
      <Warnings warnings={report.warnings} />
      <nav class="tabs" aria-label="Parts of the run">
        {tabs.map(({ name, title, count }) => (
          <a
            key={name}
            href={linkTo(route.path, { tab: name })}
            aria-current={name === current?.name ? 'page' : undefined}
          >
            {title}{' '}
            {count > 0 && <span class={name === 'failures' ? 'badge bad' : 'badge quiet'}>{formatNumber(count)}</span>}
          </a>
        ))}
      </nav>
      {current && <current.View {...props} route={{ ...route, query: { ...route.query, tab: current.name } }} />}
    </>
  );
}

function firstTabOf({ status, failures, timeline }: LiveReport): string {
  if (failures.length > 0 && status !== 'RUNNING') return 'failures';
  return timeline ? 'performance' : 'steps';
}

function figuresOf(report: LiveReport, elapsedMs: number): Figure[] {
  const { durationMs, calls, timeline, measurements, root } = report;
  const failures = failureCountOf(report);
  const figures: Figure[] = [
    { label: 'Duration', value: formatDuration(elapsedMs) },
    { label: 'Keyword calls', value: calls === undefined ? '–' : formatNumber(calls) },
    { label: 'Failures', value: formatNumber(failures), tone: failures > 0 ? 'bad' : undefined },
  ];
  if (root.control === 'testSet') {
    const cases = caseStatuses(report);
    const passed = cases.filter((status) => status === 'PASSED').length;
    figures.push({ label: 'Cases passed', value: formatNumber(passed), note: `of ${formatNumber(cases.length)}` });
  }
  if (!timeline || !calls) return figures;
  const errors = measurements.reduce((sum, one) => sum + (one.type === 'keyword' ? one.errors : 0), 0);
  return [
    ...figures,
    { label: 'Failed calls', value: formatShare(errors, calls), tone: errors > 0 ? 'bad' : undefined },
    { label: 'Throughput', value: formatRate((1000 * calls) / durationMs) },
    { label: 'Peak users', value: formatNumber(Math.max(...timeline.users)) },
  ];
}

/** A loop of test cases counts by their runs. */
function caseStatuses({ root, cases = [] }: LiveReport): RunStatus[] {
  const looped = new Set(cases.map(({ nodeId }) => nodeId));
  const plain = root.children.filter((child) => !child.block && !nodesOf(child).some(({ id }) => looped.has(id)));
  return [...plain.map(statusOf), ...cases.map(({ status }) => status)];
}

function Warnings({ warnings }: { warnings: string[] }) {
  if (warnings.length === 0) return null;
  return (
    <Notice tone="warn">
      <details>
        <summary>{counted(warnings.length, 'warning')}</summary>
        {warnings.map((warning) => (
          <p key={warning}>{withoutColors(warning)}</p>
        ))}
      </details>
    </Notice>
  );
}

function Failures({ report: { failures, unlistedFailures, status }, route, read }: Props) {
  if (failures.length === 0) {
    return (
      <Empty title={status === 'RUNNING' ? 'No failures so far' : 'No failures'}>
        <a href={linkTo(route.path, { tab: 'steps' })}>Steps</a> shows what each step got and gave.
      </Empty>
    );
  }
  const skip = skipOf(route, failures.length, FAILURES_PER_PAGE);
  return (
    <>
      {failures.slice(skip, skip + FAILURES_PER_PAGE).map((failure, index) => (
        <Failure
          key={skip + index}
          failure={failure}
          read={read}
          link={linkTo(route.path, { tab: 'steps', node: failure.nodeId })}
          isOpen={index < OPEN_FAILURES}
        />
      ))}
      <Pager route={route} total={failures.length} size={FAILURES_PER_PAGE} />
      {unlistedFailures > 0 && (
        <p class="muted">Counted, but not listed: {counted(unlistedFailures, 'more failure')} with other messages.</p>
      )}
    </>
  );
}

function Files({ report, route, read }: Props) {
  const own = new Set(report.files);
  const all = [...own, ...attachmentsOf(report).filter((attachment) => !own.has(attachment))];
  if (all.length === 0) {
    return (
      <Empty title="No files">
        A keyword adds one with <code>output.attach</code>, or streams it with <code>liveReporting.fileUploads</code>.
      </Empty>
    );
  }
  const skip = skipOf(route, all.length);
  return (
    <Card title="Uploads and attachments">
      <div class="files">
        {all.slice(skip, skip + PAGE_SIZE).map((attachment, index) => (
          <Attachment key={attachment.file} attachment={attachment} read={read} isOpen={index === 0} />
        ))}
      </div>
      <Pager route={route} total={all.length} />
    </Card>
  );
}

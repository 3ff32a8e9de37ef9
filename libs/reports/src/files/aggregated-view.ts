import { STATUSES } from '@stride/plan-engine';
import type { ReportNode, StepSample } from '../plan-report.ts';
import { jsonText } from '../reading.ts';
import { BLOCK_HEADINGS } from './aggregated.ts';

/** A node as Step's `/report/aggregated` route has it. */
export interface AggregatedView {
  artefact: { _class: string; attributes: { name: string } };
  countByStatus: Record<string, number>;
  children: AggregatedView[];
  parentSource: string;
  hasDescendantInvocations: boolean;
  singleInstanceReportNode?: SingleRun | null | undefined;
}

/** Step's CLI prints the details from fields that differ with the class. */
interface SingleRun {
  _class: string;
  name: string;
  status: string;
  duration?: number;
  functionAttributes?: { name: string } | null;
  input?: string;
  output?: string | undefined;
  key?: string;
  value?: string;
  echo?: string;
  message?: string;
  resolvedArtefact?: { _class: string; expression?: { dynamic: boolean; expression: string } } | null;
}

const REPORTS = 'step.artefacts.reports';

export function toAggregatedView(node: ReportNode): AggregatedView {
  const children = node.children.map(toAggregatedView);
  const [sample] = node.runs === 1 ? node.samples : [];
  return {
    artefact: { _class: node.control.replace(/^./, (first) => first.toUpperCase()), attributes: { name: node.name } },
    countByStatus: node.byStatus,
    children,
    parentSource: node.block ? BLOCK_HEADINGS[node.block] : 'MAIN',
    hasDescendantInvocations: node.runs > 0 || children.some((child) => child.hasDescendantInvocations),
    singleInstanceReportNode: sample && {
      name: node.name,
      status: sample.status,
      duration: Math.round(sample.durationMs),
      ...detailFields(node.control, sample),
    },
  };
}

function detailFields(control: string, { call, details = '' }: StepSample): Omit<SingleRun, 'name' | 'status'> {
  if (call) {
    const texts = { input: jsonText(call.input), output: call.output && jsonText(call.output) };
    return { _class: `${REPORTS}.CallFunctionReportNode`, functionAttributes: { name: call.keyword }, ...texts };
  }
  const [key = '', ...value] = details.split(' = ');
  if (control === 'set' && value.length > 0)
    return { _class: `${REPORTS}.SetReportNode`, key, value: value.join(' = ') };
  if (control === 'echo') return { _class: `${REPORTS}.EchoReportNode`, echo: details };
  if (control === 'assert') return { _class: `${REPORTS}.AssertReportNode`, message: details };
  if (control !== 'check') return { _class: 'step.core.artefacts.reports.ReportNode' };
  const resolvedArtefact = { _class: 'Check', expression: { dynamic: true, expression: details } };
  return { _class: `${REPORTS}.CheckReportNode`, resolvedArtefact };
}

/** The tree of an execution on Step's controller. */
export function fromAggregatedView(view: AggregatedView, ids = { next: 0 }): ReportNode {
  const { artefact, countByStatus, children, parentSource, singleInstanceReportNode: single } = view;
  const statuses = STATUSES.filter((status) => countByStatus[status]);
  const blocks = ['before', 'beforeThread', 'afterThread', 'after', 'called'] as const;
  return {
    id: ids.next++,
    name: artefact.attributes.name,
    label: artefact.attributes.name,
    control: artefact._class.replace(/^./, (first) => first.toLowerCase()),
    block: blocks.find((block) => BLOCK_HEADINGS[block] === parentSource),
    runs: statuses.reduce((sum, status) => sum + (countByStatus[status] ?? 0), 0),
    byStatus: Object.fromEntries(statuses.map((status) => [status, countByStatus[status]])),
    totalMs: single?.duration ?? 0,
    samples: single && statuses[0] ? [sampleOf(single, statuses[0])] : [],
    children: children.map((child) => fromAggregatedView(child, ids)),
  };
}

function sampleOf(single: SingleRun, status: StepSample['status']): StepSample {
  const { duration, functionAttributes, input = '{}', output, key, value, echo, message, resolvedArtefact } = single;
  const expression = resolvedArtefact?._class === 'Check' ? resolvedArtefact.expression?.expression : undefined;
  const call = functionAttributes && { keyword: functionAttributes.name, input, output: output ?? undefined };
  return {
    status,
    place: [],
    startMs: 0,
    durationMs: duration ?? 0,
    details: echo ?? message ?? expression ?? (key ? `${key} = ${value}` : undefined),
    call: call ? { ...call, attachments: [] } : undefined,
  };
}

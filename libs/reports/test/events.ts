import { PlanSummary } from '../src/index.ts';

let lastNodeId = 0;

export function node(control, name = control, children = [], blocks = {}) {
  const id = ++lastNodeId;
  const steps = Object.entries(blocks).map(([block, list]) => [block, { steps: list }]);
  return {
    id,
    control,
    name,
    label: name,
    position: { file: 'plan.yaml', line: id },
    children,
    ...Object.fromEntries(steps),
  };
}

export function callOf(keyword, { input = {}, payload = {}, attached = {} } = {}) {
  const attachments = Object.entries(attached).map(([name, text]) => ({
    name,
    hexContent: Buffer.from(text).toString('base64'),
  }));
  return { keyword, input, output: { payload, attachments }, durationMs: 1 };
}

export function failed(message, more = {}) {
  return { status: 'FAILED', failure: { message }, ...more };
}

/** Sends a summary the events of a run. `step(node, end, inside)` is one step, and `saved` what was asked to be stored. */
export function record(root) {
  const saved = new Map();
  const summary = new PlanSummary(root, {
    id: 'e1',
    saveAttachment: (file, content) => saved.set(file, String(content)),
  });
  const open = [0];
  let lastStep = 0;
  const step = (of, { kind = 'node', name = of.name, ...end } = {}, inside = () => {}) => {
    const id = ++lastStep;
    summary.add({ type: 'start', step: id, parentStep: open.at(-1), kind, node: of, name });
    open.push(id);
    inside();
    open.pop();
    summary.add({ type: 'end', step: id, status: 'PASSED', durationMs: 1, ...end });
  };
  return { summary, step, saved };
}

import type { Control, FieldsOf, NodeOf, PlanNode } from '@stride/automation-package';
import type { Context } from './context.ts';
import { CONTROL_RUNNERS } from './controls/index.ts';
import { worst } from './status.ts';
import type { Status } from './status.ts';
import { runBlock, runCleanUp } from './step-list.ts';
import { Step } from './step.ts';
import type { EndedStep } from './step.ts';
import { Tally } from './tally.ts';
import { computeField, computeFields } from './variables/evaluate.ts';

/** The one way a node runs: `before`, the control's own work, and then always `after`. It never rejects. */
export async function runNode(node: PlanNode, parent: Context): Promise<EndedStep> {
  const { step, isSkipped } = start(node, parent);
  if (isSkipped) return step.end('SKIPPED');
  if (node.after ?? node.afterThread) step.context.tally = new Tally(node, parent.tally);

  let status: Status | undefined;
  try {
    const fields = ownFields(node, step.context);
    step.letsParentContinue = fields.continueParentNodeExecutionOnError;
    if (node.control === 'testCase') step.measuredAs = 'testcase';
    else if (node.control !== 'callKeyword' && fields.instrumentNode) step.measuredAs = 'custom';
    const writing = parent.execution.data.writing();
    if (writing) await writing;

    if (node.before) status = await runBlock(node.before, step);
    if (status === 'NORUN')
      parent.execution.warn(
        `Nothing ran in the 'before' of '${step.name}', so, as in Step, its own work is not run either.`,
      );
    if (status === undefined || status === 'PASSED') {
      const result = runControl(node, fields, step);
      status = worst(status, typeof result === 'string' ? result : await result);
    }
  } catch (error) {
    // A wait for a token or a database ends with the abort's reason.
    status = parent.signal?.aborted && error === parent.signal.reason ? 'INTERRUPTED' : step.failWith(error);
  }
  return step.end(node.after ? worst(status, await runCleanUp(node.after, step)) : status);
}

const FIRST_FIELDS = ['nodeName', 'skipNode'];

/** A node whose name or `skipNode` cannot be computed fails without running. */
function start(node: PlanNode, parent: Context): { step: Step; isSkipped: boolean } {
  let { name } = node;
  let isSkipped = node.fields.skipNode;
  try {
    for (const computed of node.computed) {
      const value = FIRST_FIELDS.includes(computed.key) ? computeField(computed, parent) : undefined;
      if (typeof value === 'string') name = parent.execution.secrets.mask(value);
      if (typeof value === 'boolean') isSkipped = value;
    }
  } catch (error) {
    const step = new Step(parent, 'node', node, name);
    step.failWith(error);
    return { step, isSkipped: true };
  }
  return { step: new Step(parent, 'node', node, name), isSkipped };
}

function ownFields(node: PlanNode, context: Context): PlanNode['fields'] {
  if (node.computed.length === 0) return node.fields;
  const computed = node.computed.filter(({ key }) => !FIRST_FIELDS.includes(key));
  return computeFields({ fields: node.fields, computed }, context);
}

function runControl<Name extends Control>(
  node: NodeOf<Name>,
  fields: FieldsOf<Name>,
  step: Step,
): Status | Promise<Status> {
  return CONTROL_RUNNERS[node.control](fields, step, node);
}

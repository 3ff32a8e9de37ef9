import type { PlanNode } from '@stride/automation-package';
import { runAssert } from './controls/assert.ts';
import { runCallKeyword } from './controls/call-keyword.ts';
import { runSequence } from './controls/sequence.ts';
import { runSession, runTestCase } from './controls/session.ts';
import { runTestSet } from './controls/test-set.ts';
import { runThreadGroup } from './controls/thread-group.ts';
import { worst } from './status.ts';
import type { Status } from './status.ts';
import { runBlock, runCleanUp } from './step-list.ts';
import { Step } from './step.ts';
import type { Context } from './step.ts';

/** The one way a node runs: `before`, the control's own work, and then always `after`. It never rejects. */
export async function runNode(node: PlanNode, parent: Context): Promise<Status> {
  const step = new Step(parent, 'node', node.id, node.name);
  if (node.fields.skipNode) return step.end('SKIPPED');
  let status = node.before && (await runBlock(node.before, step.context));
  if (status === undefined || status === 'PASSED') {
    try {
      status = worst(status, await runControl(node, step));
    } catch (error) {
      status = step.failWith(error);
    }
  }
  if (node.after) status = worst(status, await runCleanUp(node.after, step.context));
  return step.end(status);
}

function runControl(node: PlanNode, step: Step): Promise<Status> {
  switch (node.control) {
    case 'sequence':
      return runSequence(node, step);
    case 'testCase':
      return runTestCase(node, step);
    case 'testSet':
      return runTestSet(node, step);
    case 'session':
      return runSession(node, step);
    case 'threadGroup':
      return runThreadGroup(node, step);
    case 'callKeyword':
      return runCallKeyword(node, step);
    case 'assert':
      return runAssert(node, step);
  }
}

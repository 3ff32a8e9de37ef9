import type { Problem } from '@stride/config';
import { sourceProblem } from '@stride/data-sources';
import { compileJavaPattern, describeError } from '@stride/protocol';
import type { AutomationPackage } from '../automation-package.ts';
import { describeMissingKeyword, describeMissingPlan, findKeyword, findPlan, isSelector } from '../lookup.ts';
import { ASSERT_WITHOUT_CALL, ENDLESS_GROUP, ENDLESS_LOOP, NO_OPERATOR, NO_USERS } from '../messages.ts';
import { BLOCKS, isComputed } from '../plan.ts';
import type { Plan, PlanNode } from '../plan.ts';

/** What lies around a node. A plan that is called may find these around its call. */
interface Surroundings {
  isBelowCall: boolean;
  isInAfter: boolean;
}

/** What is sure to be a technical error if the plan gets there. */
export async function mistakesOf(
  automationPackage: AutomationPackage,
  plan: Plan,
  isCalled: boolean,
): Promise<Problem[]> {
  const problems: Problem[] = [];
  const visit = async (node: PlanNode, around: Surroundings): Promise<void> => {
    if (node.fields.skipNode) return;
    const message =
      missingCallee(automationPackage, node) ??
      misplaced(node, around) ??
      (node.isFlawed ? undefined : badFields(node)) ??
      (await badPattern(node));
    if (message) problems.push({ ...node.position, message });
    const isBelowCall = around.isBelowCall || node.control === 'callKeyword';
    for (const child of node.children) await visit(child, { ...around, isBelowCall });
    for (const block of BLOCKS) {
      const inBlock = block.startsWith('after') ? { isBelowCall, isInAfter: true } : around;
      for (const step of node[block]?.steps ?? []) await visit(step, inBlock);
    }
  };
  if (plan.root) await visit(plan.root, { isBelowCall: isCalled, isInAfter: isCalled });
  return problems;
}

function missingCallee(automationPackage: AutomationPackage, node: PlanNode): string | undefined {
  if (node.control === 'callKeyword') {
    const selector = node.fields.keyword;
    const isMissing =
      isSelector(selector) && !(node.isFlawed && !selector.name) && !findKeyword(automationPackage, node, selector);
    return isMissing ? describeMissingKeyword(automationPackage, node, selector) : undefined;
  }
  if (node.control !== 'callPlan' || node.fields.planId) return undefined;
  const selector = node.fields.selectionAttributes;
  const isMissing = isSelector(selector) && !findPlan(automationPackage, selector);
  return isMissing ? describeMissingPlan(automationPackage, selector) : undefined;
}

function misplaced({ control }: PlanNode, { isBelowCall, isInAfter }: Surroundings): string | undefined {
  if (control === 'assert' && !isBelowCall) return ASSERT_WITHOUT_CALL;
  if (control !== 'performanceAssert' || isInAfter) return undefined;
  return "A performanceAssert must be in an 'after' or 'afterThread', unless the file has 'version: 1.0.0'.";
}

function badFields(node: PlanNode): string | undefined {
  const isLiteral = (...keys: string[]) => !keys.some((key) => isComputed(node, key));
  if (node.control === 'threadGroup') {
    const { users, pack, iterations, maxDuration } = node.fields;
    if (users < 1 || pack < 1) return NO_USERS;
    const isEndless = iterations === 0 && maxDuration === 0 && isLiteral('maxDuration');
    return isEndless ? ENDLESS_GROUP : undefined;
  }
  if (node.control === 'forEach' || node.control === 'dataSet') {
    const source = node.fields.dataSource;
    const literals = source && Object.entries(source.fields).filter(([key]) => !isComputed(source, key));
    const known = literals && Object.fromEntries(literals);
    return (
      known && sourceProblem({ ...known, name: known.file, isProtected: known.protect !== false, type: source.type })
    );
  }
  if (node.control === 'assert' && !node.fields.operator) return NO_OPERATOR;
  if (node.control === 'if' && node.fields.condition === null && isLiteral('condition'))
    return "'condition' is missing.";
  if (node.control === 'check' && !node.fields.expression) return "'expression' is missing.";
  if (node.control === 'for' && node.fields.inc === 0) return ENDLESS_LOOP;
  if (node.control === 'export' && isLiteral('value')) {
    return "'value' must give a list of attachments, as '{expression: callReport.attachments}' does.";
  }
  return undefined;
}

async function badPattern(node: PlanNode): Promise<string | undefined> {
  const patterns: unknown[] = 'routing' in node.fields ? Object.values(node.fields.routing) : [];
  if (node.control === 'assert' && node.fields.operator === 'MATCHES') patterns.push(node.fields.expected);
  if (node.control === 'export') patterns.push(node.fields.filter);
  if (node.control === 'performanceAssert' && node.plainText) patterns.push(node.fields.measurementName);
  try {
    for (const pattern of patterns) if (typeof pattern === 'string') await compileJavaPattern(pattern);
    return undefined;
  } catch (error) {
    return describeError(error);
  }
}

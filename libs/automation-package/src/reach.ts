import type { Problem } from '@stride/config';
import type { AutomationPackage } from './automation-package.ts';
import type { AgentKeyword } from './keyword.ts';
import { findKeyword, findPlan, isSelector, visibleKeywords } from './lookup.ts';
import { NOT_REMOTE } from './messages.ts';
import { activeNodes } from './plan.ts';
import type { Plan } from './plan.ts';

/** The keywords for which these plans may need an agent. A computed name could be that of any. */
export function neededKeywords(automationPackage: AutomationPackage, ...plans: Plan[]): AgentKeyword[] {
  return [...reachOf(automationPackage, plans).keywords];
}

/** Those of the needed keywords that the plans call by name. */
export function calledKeywords(automationPackage: AutomationPackage, ...plans: Plan[]): AgentKeyword[] {
  return [...reachOf(automationPackage, plans).called];
}

/**
 * Follows the calls of plans to other plans and keywords. What is only reached through a computed name is no reason to
 * refuse them: it fails when it is called.
 */
export function reachOf(
  automationPackage: AutomationPackage,
  plans: readonly Plan[],
): { keywords: Set<AgentKeyword>; called: Set<AgentKeyword>; refusals: Problem[] } {
  const keywords = new Set<AgentKeyword>();
  const called = new Set<AgentKeyword>();
  const refusals = new Set<Problem>();
  const named = new Set(plans);
  const possible = new Set<Plan>();
  let [hasEveryPlan, hasEveryKeyword] = [false, false];

  const follow = (plan: Plan, isNamed: boolean) => {
    const refuse = (problem: Problem) => isNamed && refusals.add(problem);
    plan.refusals.forEach(refuse);
    for (const node of activeNodes(plan)) {
      if (node.control === 'callPlan') {
        const selector = node.fields.selectionAttributes;
        const callee = isSelector(selector) && findPlan(automationPackage, selector);
        if (callee) (isNamed ? named : possible).add(callee);
        if (callee !== false || hasEveryPlan) continue;
        for (const other of automationPackage.plans) possible.add(other);
        hasEveryPlan = true;
      } else if (node.control === 'callKeyword') {
        const selector = node.fields.keyword;
        const callee = isSelector(selector) ? findKeyword(automationPackage, node, selector) : false;
        if (callee && callee.kind === 'refused') refuse(callee.refusal);
        if (callee && callee.kind === 'composite') (isNamed ? named : possible).add(callee.plan);
        if (callee && callee.kind === 'agent') {
          keywords.add(callee);
          if (isNamed) called.add(callee);
          if (!node.fields.remote) refuse({ ...node.position, message: NOT_REMOTE });
        }
        // Among the keywords of a plain-text file, a variable can choose another version.
        const isOpen = node.plainText?.keywords.some(({ attributes }) => attributes.version !== undefined);
        if (!isOpen && (callee !== false || hasEveryKeyword)) continue;
        for (const other of visibleKeywords(automationPackage, node)) {
          if (other.kind === 'agent') keywords.add(other);
          if (other.kind === 'composite') possible.add(other.plan);
        }
        hasEveryKeyword = true;
      }
    }
  };
  // Both sets grow while they are read.
  for (const plan of named) follow(plan, true);
  for (const plan of possible) if (!named.has(plan)) follow(plan, false);
  return { keywords, called, refusals: [...refusals] };
}

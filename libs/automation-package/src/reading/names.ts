import { Formula } from '../formula.ts';
import type { PlanNode } from '../plan.ts';
import type { Secrets } from '../secrets/secrets.ts';

const LONGEST_PART = 60;

/** Gives a node its name and its label. */
export function nameNode(node: PlanNode, secrets: Secrets): void {
  const keyword = node.control === 'callKeyword' ? node.fields.keyword.name : undefined;
  const given = node.fields.nodeName ?? (typeof keyword === 'string' ? keyword : undefined);
  node.name = given === undefined ? node.name : secrets.mask(given);
  const shown = (part: unknown) => {
    const whole = part instanceof Formula ? part.expression.source : typeof part === 'string' ? part : '';
    const line = secrets.mask(whole).trim().replace(/\s+/g, ' ');
    return line.length > LONGEST_PART ? `${line.slice(0, LONGEST_PART - 3)}...` : line;
  };
  node.label = given === undefined ? [node.name, ...partsOf(node).map(shown)].filter(Boolean).join(' ') : node.name;
}

/** What tells an unnamed node from others of its kind. */
function partsOf(node: PlanNode): unknown[] {
  const formula = (key: string) => node.computed.find((one) => one.key === key)?.formula;
  if (formula('nodeName')) return [formula('nodeName')];
  if (node.control === 'assert') {
    const { actual, doNegate, operator, expected } = node.fields;
    const operand = operator !== 'IS_NULL' && (formula('expected') ?? expected);
    return [formula('actual') ?? actual, doNegate && 'NOT', operator, operand];
  }
  if (node.control === 'performanceAssert') {
    const { measurementName, aggregator, comparator, expectedValue } = node.fields;
    const limit = formula('expectedValue') ?? String(expectedValue);
    return [formula('measurementName') ?? measurementName, aggregator, comparator, limit];
  }
  if (node.control === 'callKeyword') return [node.fields.keyword.name];
  if (node.control === 'callPlan') return [node.fields.selectionAttributes.name];
  if (node.control === 'set') return [formula('key') ?? node.fields.key];
  if (node.control === 'case') return [formula('value') ?? node.fields.value];
  if (node.control === 'check') return [node.fields.expression];
  if (node.control === 'while') return [node.fields.condition];
  return [formula('condition') ?? formula('expression')];
}

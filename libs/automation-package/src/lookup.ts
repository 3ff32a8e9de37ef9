import { suggest } from '@stride/protocol';
import type { AutomationPackage } from './automation-package.ts';
import type { Templates } from './formula.ts';
import type { Keyword } from './keyword.ts';
import type { NodeOf, Plan } from './plan.ts';

/** Attributes that must all be equal. */
export type Selector = Record<string, string>;

/** Whether nothing of it is left to compute. */
export function isSelector(templates: Templates): templates is Selector {
  for (const key in templates) if (typeof templates[key] !== 'string') return false;
  return true;
}

/** Every keyword that a call could select. Those of its own plain-text file come first. */
export function visibleKeywords({ keywords }: AutomationPackage, call: NodeOf<'callKeyword'>): Keyword[] {
  return [...(call.plainText?.keywords ?? []), ...keywords.values()];
}

/** With `activeVersions`, a keyword of one of those versions is preferred, and then one with no version. */
export function findKeyword(
  automationPackage: AutomationPackage,
  call: NodeOf<'callKeyword'>,
  selector: Selector,
  activeVersions?: string[],
): Keyword | undefined {
  if (selector.name === undefined && Object.keys(selector).length === 0) return undefined;
  const candidates =
    selector.name === undefined
      ? visibleKeywords(automationPackage, call)
      : [...(call.plainText?.keywords ?? []), automationPackage.keywords.get(selector.name)];
  const found = candidates.filter((keyword) => keyword && fits(selector, keyword.name, keyword.attributes));
  if (!activeVersions) return found[0];
  return (
    found.find((keyword) => activeVersions.some((version) => version === keyword?.attributes.version)) ??
    found.find((keyword) => keyword?.attributes.version === undefined)
  );
}

export function findPlan({ plansByName, planAttributes }: AutomationPackage, selector: Selector): Plan | undefined {
  // Plans differ in nothing but their names.
  const plan = selector.name === undefined ? undefined : plansByName.get(selector.name);
  return plan && fits(selector, plan.name, planAttributes) ? plan : undefined;
}

function fits(selector: Selector, name: string, attributes: Record<string, string>): boolean {
  for (const key in selector) if (selector[key] !== (key === 'name' ? name : attributes[key])) return false;
  return true;
}

export function describeMissingKeyword(
  automationPackage: AutomationPackage,
  call: NodeOf<'callKeyword'>,
  selector: Selector,
): string {
  if (Object.keys(selector).length === 0) return 'The call names no keyword.';
  const names = visibleKeywords(automationPackage, call).map(({ name }) => name);
  const message = describeMissing('declares no keyword', selector, names, 'declared keywords');
  return names.length > 0
    ? message
    : `${message} List them under 'keywords'. For those that @Keyword declares, the package is the built jar.`;
}

export function describeMissingPlan({ plansByName }: AutomationPackage, selector: Selector): string {
  if (selector.name === undefined) return "The call names no plan. Add 'selectionAttributes: [name: ...]'.";
  return describeMissing('has no plan', selector, [...plansByName.keys()], 'plans');
}

function describeMissing(lacks: string, { name, ...others }: Selector, names: string[], plural: string): string {
  const start = `The package ${lacks}${name === undefined ? '' : ` '${name}'`}`;
  if (name !== undefined && !names.includes(name)) return `${start}. ${suggest(name, names, plural)}`;
  const attributes = Object.entries(others).map(([key, value]) => `${key} '${value}'`);
  return `${start} with ${attributes.join(' and ') || 'an active version'}.`;
}

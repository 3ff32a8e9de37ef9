import type { Problem } from '@stride/config';
import { SERVER_OBJECTS } from '@stride/expressions';
import { nearest } from '@stride/protocol';
import type { AutomationPackage } from '../automation-package.ts';
import type { Formula } from '../formula.ts';
import type { PlanNode } from '../plan.ts';

const BUILT_IN = `user output previous input callReport report currentReport currentArtefact break`.split(' ');
/** Those of a composite keyword's `output`, of data sources, and the getters of `report` and its like. */
const ENGINE_METHODS = `add setError setBusinessError next nextChunk asJson addRow getNameWithoutExtension getPath getId
  getExecutionID getName getStatus getDuration getError getMsg getType getAttachments getMimeType getMeasures getInput
  getOutput getOutputObject getAttributes getDescription`.split(/\s+/);
const NAMING_FIELDS = ['key', 'item', 'localItem', 'userItem', 'globalCounter'];

/**
 * Finds unknown methods, and the variables that nothing in the package declares. Scopes are not followed: a called plan
 * sees its caller's, and any name may be an execution parameter.
 */
export function checkVariableUses(
  { parameters }: AutomationPackage,
  nodes: PlanNode[],
  formulas: ReadonlyMap<Formula, boolean>,
  executionParameters: string[],
): { errors: Problem[]; warnings: Problem[] } {
  const ofPlans = new Set([...BUILT_IN, ...nodes.flatMap(namesDeclaredBy)]);
  const known = new Set([...ofPlans, ...executionParameters, ...parameters.map(({ key }) => key)]);
  const open = new Set(parameters.filter(({ isProtected }) => !isProtected).map(({ key }) => key));
  const protectedKeys = new Set(parameters.map(({ key }) => key).filter((key) => !open.has(key) && !ofPlans.has(key)));
  // A name that one expression asks about is optional on purpose.
  for (const { expression } of formulas.keys()) {
    for (const [, name = ''] of expression.source.matchAll(/hasVariable\(\s*["']([^"']+)/g)) known.add(name);
  }

  const [errors, warnings]: [Problem[], Problem[]] = [[], []];
  const reported = new Set<string>();
  for (const [{ expression, position }, isTrusted] of formulas) {
    for (const { message } of expression.unknownMethods(ENGINE_METHODS)) errors.push({ ...position, message });
    for (const name of expression.variableNames) {
      if (!isTrusted && protectedKeys.has(name)) {
        errors.push({ ...position, message: `'${name}' is protected, so it can be used only in a keyword's inputs.` });
      } else if (!known.has(name) && SERVER_OBJECTS.has(name)) {
        errors.push({ ...position, message: `'${name}' is an object of a Step server, which Stride does not have.` });
      } else if (!known.has(name) && !reported.has(name)) {
        reported.add(name);
        const match = nearest(name, known);
        const remedy = match ? `Did you mean '${match}'?` : `A run needs '-ep ${name}=...'.`;
        warnings.push({ ...position, message: `Nothing in the package sets '${name}'. ${remedy}` });
      }
    }
  }
  return { errors, warnings };
}

function namesDeclaredBy({ fields }: PlanNode): string[] {
  return NAMING_FIELDS.map((key): unknown => Reflect.get(fields, key)).filter((name) => typeof name === 'string');
}

import type { AgentKeyword } from '@stride/automation-package';
import { AGENT_TYPE } from '@stride/protocol';
import type { JsonObject } from '@stride/protocol';
import type { Context } from '../context.ts';
import type { KeywordRequest } from '../keyword-caller.ts';
import { computeField } from '../variables/evaluate.ts';

export const ROUTE_TO = 'route_to_';
/** It steers Step's provisioning, and is no attribute of a token. */
const STEP_ONLY = '$skip_auto_provisioning';
/** Step's default. The tokens may be held by threads that wait for the lock, so the wait must end. */
const MAX_WAIT_UNDER_LOCK_MS = 60_000;

export function requestFor(
  declared: AgentKeyword,
  input: JsonObject,
  ownRouting: Record<string, string>,
  context: Context,
): KeywordRequest {
  const { scope, session, signal, step, holdsLock } = context;
  const properties = scope.asProperties();

  // The later overrides the earlier: the call, the session, the keyword's type, the keyword, and variables.
  const routing: Record<string, string> = {};
  for (const source of [ownRouting, session?.routing, declared.routing]) {
    const mayChooseType = source === declared.routing;
    for (const name in source)
      if (name !== STEP_ONLY && (mayChooseType || name !== AGENT_TYPE)) routing[name] = source[name] ?? '';
  }
  for (const name in properties) {
    if (!name.startsWith(ROUTE_TO) || scope.get(name) === null) continue;
    routing[name.slice(ROUTE_TO.length)] = properties[name] ?? '';
  }
  if (step) properties.$parentreportid = step.reportId;

  const timeoutMs = declared.computedTimeout && computeField(declared.computedTimeout, context);
  const keyword = typeof timeoutMs === 'number' ? { ...declared, callTimeoutMs: timeoutMs } : declared;
  return { keyword, input, properties, routing, signal, maxWaitMs: holdsLock ? MAX_WAIT_UNDER_LOCK_MS : undefined };
}

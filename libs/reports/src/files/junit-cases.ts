import { STATUSES } from '@stride/plan-engine';
import type { CaseRun, FailureSample, PlanReport, ReportNode, Status } from '../plan-report.ts';
import { nodesOf } from '../reading.ts';

export interface TestCase {
  /** Unique in its plan. */
  id: string;
  name: string;
  status: Status;
  durationMs: number;
  failures: FailureSample[];
}

export const OUTCOMES = {
  TECHNICAL_ERROR: 'errors',
  // A test that was cut short has not passed.
  INTERRUPTED: 'errors',
  FAILED: 'failures',
  PASSED: 'passed',
  SKIPPED: 'skipped',
  NORUN: 'skipped',
} as const;

export function isBad({ status }: TestCase): boolean {
  return OUTCOMES[status] === 'errors' || OUTCOMES[status] === 'failures';
}

/** What JUnit lists of a plan: the children of a test set, and for a loop of test cases each of their runs. */
export function casesOf({ root, status, durationMs, failures, cases: runs = [] }: PlanReport): TestCase[] {
  const own: TestCase = { id: '0', name: root.label, status, durationMs, failures };
  if (root.control !== 'testSet') return [own];
  const groups = root.children.map((node) => ({ node, runs: [] as CaseRun[], failures: [] as FailureSample[] }));
  const groupOf = new Map(groups.flatMap((group) => nodesOf(group.node).map(({ id }) => [id, group] as const)));
  const rest: TestCase = { ...own, durationMs: 0, failures: [] };
  for (const failure of failures) (groupOf.get(failure.nodeId) ?? rest).failures.push(failure);
  for (const run of runs) groupOf.get(run.nodeId)?.runs.push(run);
  const cases = groups.flatMap((group) => casesOfChild(group.node, group.runs, group.failures));
  return withRest(cases, rest);
}

/** A parent can fail where none of its cases does, and the report must not look as if it had passed. */
function withRest(cases: TestCase[], rest: TestCase): TestCase[] {
  const isUnexplained = isBad(rest) && !cases.some(isBad);
  return rest.failures.length > 0 || isUnexplained || cases.length === 0 ? [...cases, rest] : cases;
}

function casesOfChild(node: ReportNode, runs: CaseRun[], failures: FailureSample[]): TestCase[] {
  const status = STATUSES.find((one) => node.byStatus[one]) ?? 'NORUN';
  const whole: TestCase = { id: String(node.id), name: node.label, status, durationMs: node.totalMs, failures };
  if (runs.length === 0) return [whole];

  const uses = new Map<string | undefined, number>();
  for (const { place } of runs) uses.set(place.at(-1), (uses.get(place.at(-1)) ?? 0) + 1);
  const byPlace = new Map<string, TestCase>();
  const cases = runs.map((run, index) => {
    const [name = '', iterations] = [run.place.at(-1), run.place.slice(2, -1).filter((_, at) => at % 2 === 0)];
    const one: TestCase = {
      id: `${node.id}-${index + 1}`,
      name: uses.get(name) === 1 ? name : `${name} (${iterations.join(', ')})`,
      status: run.status,
      durationMs: run.durationMs,
      failures: [],
    };
    if (isBad(one)) byPlace.set(JSON.stringify(run.place), one);
    return one;
  });
  const rest: TestCase = { ...whole, durationMs: 0, failures: [] };
  for (const failure of failures) {
    const owners = failure.place.map((_, at) => byPlace.get(JSON.stringify(failure.place.slice(0, at + 1))));
    (owners.find(Boolean) ?? rest).failures.push(failure);
  }
  // A report describes only the first failure with each message, so the others have no more than that.
  runs.forEach(({ nodeId, place, status: ended, error: message }, index) => {
    const own = cases[index]?.failures;
    if (message && own?.length === 0) own.push({ status: ended, nodeId, place, message, count: 1 });
  });
  return withRest(cases, rest);
}

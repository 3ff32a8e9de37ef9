import { REPORT_VERSION } from '../plan-report.ts';
import type { FailureSample, PlanReport } from '../plan-report.ts';

/** The report of a plan of which nothing is known but why it ended. */
export function reportOfError(run: { id: string; name: string; startedAtMs: number }, error: string): PlanReport {
  const { id, name, startedAtMs } = run;
  return {
    version: REPORT_VERSION,
    id,
    status: 'TECHNICAL_ERROR',
    startedAtMs,
    durationMs: Date.now() - startedAtMs,
    calls: undefined,
    root: {
      id: 0,
      name,
      label: name,
      control: 'sequence',
      runs: 0,
      byStatus: {},
      totalMs: 0,
      samples: [],
      children: [],
    },
    failures: [failureOfPlan(name, error)],
    unlistedFailures: 0,
    warnings: [],
    measurements: [],
    files: [],
  };
}

/** What went wrong outside the plan's own steps. */
export function failureOfPlan(name: string, message: string): FailureSample {
  return { status: 'TECHNICAL_ERROR', nodeId: 0, place: [name], message, count: 1 };
}

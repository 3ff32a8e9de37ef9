import { randomBytes } from 'node:crypto';
import { calledKeywords, selectPlans } from '@stride/automation-package';
import type { AutomationPackage, RunnablePlan } from '@stride/automation-package';
import { formatProblem } from '@stride/config';
import type { GridExecution } from '@stride/grid';
import { runPlan } from '@stride/plan-engine';
import type { KeywordCaller, Status } from '@stride/plan-engine';
import { describeError } from '@stride/protocol';
import { TerminalReporter } from '@stride/reports';
import type { Terminal } from '@stride/reports';
import { EXIT } from '../exit-codes.ts';
import { LocalRun } from '../local/local-run.ts';
import { openWorkSlot } from '../local/work-slot.ts';
import { Interruption } from './interruption.ts';
import { openPackage } from './open-package.ts';
import { resolveOptions } from './options.ts';

/** `stride ap execute`. Resolves to the exit code. */
export async function executeCommand(commandLine: Record<string, unknown>, terminal: Terminal): Promise<number> {
  const options = resolveOptions(commandLine, (message) => terminal.warn(message));
  if (options.verbose) terminal.note(['Configuration:', ...options.description].join('\n  '));
  const interruption = new Interruption(terminal);
  const slot = await openWorkSlot(options.workDirectory);
  let local: LocalRun | undefined;
  try {
    const automationPackage = await openPackage(options.package, slot.scratch);
    for (const warning of automationPackage.warnings) terminal.warn(formatProblem(warning));
    const { plans, warnings } = selectPlans(automationPackage, options.filters);
    for (const warning of warnings) terminal.warn(warning);

    const reporter = new TerminalReporter(terminal, plans.length);
    local = new LocalRun({ automationPackage, options, slot, terminal, reporter });
    let allPassed = true;
    for (const plan of plans) {
      if (interruption.signal.aborted) break;
      const status = await executePlan(plan, {
        automationPackage,
        parameters: options.parameters,
        local,
        reporter,
        interruption,
      });
      allPassed &&= status === 'PASSED';
    }
    reporter.finish();
    return interruption.signal.aborted ? EXIT.interrupted : allPassed ? EXIT.passed : EXIT.failed;
  } finally {
    await local?.close();
    await slot.close();
  }
}

interface Run {
  automationPackage: AutomationPackage;
  parameters: Record<string, string>;
  local: LocalRun;
  reporter: TerminalReporter;
  interruption: Interruption;
}

async function executePlan(
  plan: RunnablePlan,
  { automationPackage, parameters, local, reporter, interruption }: Run,
): Promise<Status> {
  const { keywords } = automationPackage;
  const { signal } = interruption;
  const executionId = randomBytes(12).toString('hex');
  const needed = [...calledKeywords(plan)]
    .map((name) => keywords.get(name))
    .filter((keyword) => keyword?.kind === 'node');
  const report = reporter.startPlan(plan.root);
  let execution: GridExecution | undefined;
  let status: Status;
  let problem: string | undefined;
  try {
    if (needed.length > 0)
      execution = await local.startExecution({ id: executionId, planName: plan.name, needed, signal });
    interruption.onInsist = () => void execution?.interruptCalls();
    const caller = execution ?? WITHOUT_GRID;
    status = await runPlan(plan.root, {
      executionId,
      keywords,
      caller,
      parameters,
      signal,
      emit: (event) => report.add(event),
    });
    await execution?.end();
  } catch (error) {
    const wasInterrupted = signal.aborted && error === signal.reason;
    status = wasInterrupted ? 'INTERRUPTED' : 'TECHNICAL_ERROR';
    problem = wasInterrupted ? undefined : describeError(error);
  }
  report.end(status, problem);
  return status;
}

/** For a plan that calls no keyword, and so needs no agent. */
const WITHOUT_GRID: KeywordCaller = {
  call: () => Promise.reject(new Error('This plan was found to call no keyword.')),
  openSession: () => ({ ...WITHOUT_GRID, close: () => Promise.resolve() }),
};

import { randomBytes } from 'node:crypto';
import path from 'node:path';
import { calledKeywords, loadPackage, openZippedPackage, selectPlans } from '@stride/automation-package';
import type { AutomationPackage, RunnablePlan } from '@stride/automation-package';
import { formatProblem } from '@stride/config';
import type { GridExecution } from '@stride/grid';
import { runPlan } from '@stride/plan-engine';
import type { KeywordCaller, PlanEvent } from '@stride/plan-engine';
import { describeError } from '@stride/protocol';
import { PlanSummary, TerminalReporter } from '@stride/reports';
import type { PlanReport, Terminal } from '@stride/reports';
import { EXIT } from '../exit-codes.ts';
import { Interruption } from '../interruption.ts';
import type { Options } from '../options/options.ts';
import { locatePackage } from '../package-location.ts';
import { LocalRun } from './local-run.ts';
import { openWorkSlot } from './work-slot.ts';

/** `stride ap execute --local`. Resolves to the exit code. */
export async function executeLocally(options: Options, terminal: Terminal): Promise<number> {
  options.refuse('localAgentNode');
  const settings = {
    parameters: options.pairs('executionParameters'),
    maxTokens: options.count('localAgentMaxTokens', 5, 10_000),
    startTimeoutMs: options.count('localAgentStartTimeout', 60, 86_400) * 1000,
    verbose: options.isVerbose,
    debug: options.flag('debug'),
  };
  const { kind, file, shownAs } = locatePackage(options);
  const interruption = new Interruption(terminal);
  const slot = await openWorkSlot(options.text('localAgentWorkDir'));
  let local: LocalRun | undefined;
  try {
    const automationPackage = await (kind === 'zip'
      ? openZippedPackage(file, path.join(slot.scratch, 'package'), shownAs)
      : loadPackage(file, shownAs));
    for (const warning of automationPackage.warnings) terminal.warn(formatProblem(warning));
    const { plans, warnings } = selectPlans(automationPackage, options.filters);
    for (const warning of warnings) terminal.warn(warning);

    const reporter = new TerminalReporter(terminal, plans.length);
    local = new LocalRun({ automationPackage, options: settings, slot, terminal, reporter });
    let allPassed = true;
    for (const plan of plans) {
      if (interruption.signal.aborted) break;
      const summary = new PlanSummary(plan.root);
      reporter.startPlan(plan.name, () => summary.progress);
      const report = await executePlan(plan, summary, {
        automationPackage,
        parameters: settings.parameters,
        local,
        interruption,
      });
      reporter.endPlan(report);
      allPassed &&= report.status === 'PASSED';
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
  interruption: Interruption;
}

async function executePlan(
  plan: RunnablePlan,
  summary: PlanSummary,
  { automationPackage, parameters, local, interruption }: Run,
): Promise<PlanReport> {
  const { keywords } = automationPackage;
  const { signal } = interruption;
  const executionId = randomBytes(12).toString('hex');
  const needed = [...calledKeywords(plan)]
    .map((name) => keywords.get(name))
    .filter((keyword) => keyword?.kind === 'node');
  let execution: GridExecution | undefined;
  try {
    if (needed.length > 0)
      execution = await local.startExecution({ id: executionId, planName: plan.name, needed, signal });
    interruption.onInsist = () => void execution?.interruptCalls();
    const emit = (event: PlanEvent) => void summary.add(event);
    const status = await runPlan(plan.root, {
      executionId,
      keywords,
      caller: execution ?? WITHOUT_GRID,
      parameters,
      signal,
      emit,
    });
    await execution?.end();
    return summary.report(status);
  } catch (error) {
    return signal.aborted && error === signal.reason
      ? summary.report('INTERRUPTED')
      : summary.report('TECHNICAL_ERROR', describeError(error));
  }
}

/** For a plan that calls no keyword, and so needs no agent. */
const WITHOUT_GRID: KeywordCaller = {
  call: () => Promise.reject(new Error('This plan was found to call no keyword.')),
  openSession: () => ({ ...WITHOUT_GRID, close: () => Promise.resolve() }),
};

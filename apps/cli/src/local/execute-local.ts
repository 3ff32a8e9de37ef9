import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import path from 'node:path';
import { loadPackage, neededKeywords, openZippedPackage, selectPlans } from '@stride/automation-package';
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
import { TOKENS_IN_SHARED_MODE } from '../options/option-lists.ts';
import type { Options } from '../options/options.ts';
import { locateLibrary, locatePackage } from '../package-location.ts';
import { isReportPath, isWanted, readReportRequests, terminalForResults } from '../reports/report-requests.ts';
import { ScratchAttachments } from '../reports/scratch-attachments.ts';
import type { AgentProcess } from './agent-process.ts';
import { LocalRun } from './local-run.ts';
import { openWorkSlot } from './work-slot.ts';

/** `stride ap execute --local`. Resolves to the exit code. */
export async function executeLocally(options: Options, given: Terminal, spareAgents: AgentProcess[]): Promise<number> {
  const isShared = options.flag('localAgentSharedMode');
  const settings = {
    parameters: options.pairs('executionParameters'),
    isShared,
    maxTokens: options.count('localAgentMaxTokens', isShared ? TOKENS_IN_SHARED_MODE : undefined),
    startTimeoutMs: options.count('localAgentStartTimeout') * 1000,
    verbose: options.isVerbose,
    debug: options.flag('debug'),
  };
  const { kind, file, shownAs } = locatePackage(options);
  const library = locateLibrary(options);
  const requests = readReportRequests(options);
  const terminal = terminalForResults(requests, given);
  const interruption = new Interruption(terminal);
  const slot = await openWorkSlot(options.text('localAgentWorkDir'));
  let local: LocalRun | undefined;
  try {
    const automationPackage = await (kind === 'zip'
      ? openZippedPackage(file, path.join(slot.scratch, 'package'), shownAs, { library })
      : loadPackage(file, shownAs, { library }));
    for (const warning of automationPackage.warnings) terminal.warn(formatProblem(warning));
    const { plans, warnings } = selectPlans(automationPackage, options.filters);
    for (const warning of warnings) terminal.warn(warning);

    const reporter = new TerminalReporter(terminal, plans.length);
    const isIgnored = (name: string) => isReportPath(name) || automationPackage.isIgnored(name);
    local = new LocalRun({
      automationPackage: { ...automationPackage, isIgnored },
      options,
      settings,
      slot,
      spareAgents,
      terminal,
      reporter,
    });
    await local.requireAgents(plans);
    const run = { automationPackage, parameters: settings.parameters, local, interruption, scratch: slot.scratch };
    const attachments = new ScratchAttachments(slot.scratch);
    const reports: PlanReport[] = [];
    let allPassed = true;
    for (const plan of plans) {
      const id = randomBytes(12).toString('hex');
      const summary = new PlanSummary(plan.root, attachments.optionsFor(id, requests));
      let report: PlanReport;
      if (interruption.signal.aborted) {
        report = summary.report('NORUN');
      } else {
        reporter.startPlan(plan.name, () => summary.progress);
        report = await executePlan(id, plan, summary, run);
        reporter.endPlan(report);
      }
      allPassed &&= report.status === 'PASSED';
      if (isWanted(requests, report)) reports.push(report);
    }
    reporter.finish();
    if (reports.length > 0) {
      const { writeReports } = await import('../reports/write-reports.ts');
      if (!(await writeReports(requests, { plans: reports, open: attachments.open }, terminal))) allPassed = false;
    }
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
  scratch: string;
}

async function executePlan(
  executionId: string,
  plan: RunnablePlan,
  summary: PlanSummary,
  { automationPackage, parameters, local, interruption, scratch }: Run,
): Promise<PlanReport> {
  const { signal } = interruption;
  let execution: GridExecution | undefined;
  try {
    if (neededKeywords(automationPackage, plan).length > 0)
      execution = await local.startExecution(executionId, plan, signal);
    const forced = new AbortController();
    setMaxListeners(0, forced.signal);
    interruption.onInsist = () => {
      forced.abort();
      void execution?.interruptCalls();
    };
    const emit = (event: PlanEvent) => void summary.add(event);
    const status = await runPlan(plan.root, {
      executionId,
      automationPackage,
      caller: execution ?? WITHOUT_GRID,
      parameters,
      signal,
      forceSignal: forced.signal,
      scratch,
      emit,
    });
    await execution?.end();
    return summary.report(status);
  } catch (error) {
    return signal.aborted && error === signal.reason
      ? summary.report('INTERRUPTED')
      : summary.report('TECHNICAL_ERROR', automationPackage.secrets.mask(describeError(error)));
  }
}

/** For a plan that calls no keyword, and so needs no agent. */
const WITHOUT_GRID: KeywordCaller = {
  call: () => Promise.reject(new Error('This plan was found to call no keyword.')),
  openSession: () => ({ ...WITHOUT_GRID, close: () => Promise.resolve() }),
};

import type { PlanFilters } from '@stride/automation-package';
import { describeError, errorCode, InputError, StrideError } from '@stride/protocol';
import { oneLine, TerminalReporter } from '@stride/reports';
import type { PlanReport, Terminal } from '@stride/reports';
import { EXIT } from '../exit-codes.ts';
import { Interruption } from '../interruption.ts';
import type { Options } from '../options/options.ts';
import { locateLibrary, locatePackage } from '../package-location.ts';
import { isWanted, readReportRequests, terminalForResults } from '../reports/report-requests.ts';
import { writeReports } from '../reports/write-reports.ts';
import { ControllerClient } from './controller-client.ts';
import { packageForm } from './package-form.ts';
import { RemoteExecution } from './remote-execution.ts';
import { reportSourceOf } from './report-source.ts';

const UPLOAD_WITHIN_MS = 1_800_000;

/** `stride ap execute --stepUrl`. The plans run at once, and are shown in their order, as a local run shows them. */
export async function executeRemotely(options: Options, given: Terminal): Promise<number> {
  const [controller, location, library] = [
    new ControllerClient(options),
    locatePackage(options),
    locateLibrary(options),
  ];
  const timeoutS = options.count('executionTimeoutS');
  const parameters = JSON.stringify({
    mode: 'RUN',
    customParameters: options.pairs('executionParameters'),
    userID: options.text('stepUser') ?? null,
    wrapIntoTestSet: options.flag('wrapIntoTestSet'),
    numberOfThreads: options.count('numberOfThreads'),
    planFilter: planFilterOf(options.filters),
  });
  if (options.flag('async') && options.text('reportType')) {
    throw new InputError('BAD_USAGE', 'With --async the command does not wait, and so can write no report.', {
      hint: 'Remove --async or --reportType.',
    });
  }
  const requests = readReportRequests(options);
  const terminal = terminalForResults(requests, given);
  await controller.checkVersion(options, terminal);
  const form = await packageForm(location, library);
  form.set('executionParams', new Blob([parameters], { type: 'application/json' }));

  // From here on a Ctrl-C must reach the executions, even one that comes before their ids do.
  const interruption = new Interruption(terminal);
  const ids: string[] = await controller.send('POST', '/rest/automation-packages/execute', form, UPLOAD_WITHIN_MS);
  const executions = ids.map((id) => new RemoteExecution(controller, id));
  const stopAll = (isForced: boolean) =>
    Promise.all(executions.map((execution) => execution.stop(isForced))).catch((error: unknown) =>
      terminal.warn(`The executions could not be stopped: ${describeError(error)}`),
    );
  if (interruption.signal.aborted) await stopAll(false);
  interruption.signal.addEventListener('abort', () => void stopAll(false));
  interruption.onInsist = () => void stopAll(true);

  if (options.flag('async')) {
    for (const execution of executions) terminal.print(`${oneLine(execution.id)} ${oneLine(await execution.name())}`);
    return interruption.signal.aborted ? EXIT.interrupted : EXIT.passed;
  }
  const reporter = new TerminalReporter(terminal, executions.length);
  const deadline = Date.now() + timeoutS * 1000;
  const reports: PlanReport[] = [];
  const write = async () => {
    const isStep = executions.some(({ isOnStep }) => isOnStep);
    return reports.length === 0 || writeReports(requests, reportSourceOf(controller, reports, isStep), terminal);
  };
  let allPassed = true;
  for (const execution of executions) {
    reporter.startPlan(await execution.name(), () => execution.progress, controller.linkTo(execution.id));
    const report = await execution.end(deadline);
    if (!report) {
      for (const late of requests.outputs.size > 0 ? executions.slice(reports.length) : [])
        reports.push(await late.reportOfTimeout(timeoutS));
      await write();
      throw new StrideError('TIMED_OUT', `The executions have not all ended within ${timeoutS} s, and go on.`, {
        hint: `Raise --executionTimeoutS, or end them with 'stride ap stop ${ids.slice(ids.indexOf(execution.id)).join(' ')}'.`,
      });
    }
    reporter.endPlan(report);
    if (isWanted(requests, report)) reports.push(report);
    allPassed &&= ['PASSED', 'SKIPPED', 'NORUN'].includes(report.status);
  }
  reporter.finish();
  if (!(await write())) allPassed = false;
  return interruption.signal.aborted ? EXIT.interrupted : allPassed ? EXIT.passed : EXIT.failed;
}

/** `stride ap stop`. One id that is unknown does not keep the others running. */
export async function stopExecutions(ids: string[], options: Options, terminal: Terminal): Promise<number> {
  const controller = new ControllerClient(options);
  let exitCode: number = EXIT.passed;
  for (const id of ids) {
    try {
      const execution = new RemoteExecution(controller, id);
      const hasEnded = await execution.hasEnded();
      if (!hasEnded) await execution.stop(options.flag('force'));
      terminal.print(hasEnded ? `${oneLine(id)} has ended already.` : `Asked ${oneLine(id)} to stop.`);
    } catch (error) {
      if (errorCode(error) !== 'NOT_FOUND') throw error;
      terminal.error(describeError(error));
      exitCode = EXIT.badInput;
    }
  }
  return exitCode;
}

function planFilterOf({ includePlans, excludePlans, includeCategories, excludeCategories }: PlanFilters): object {
  const named = (kind: string) => `step.core.plans.filters.${kind}`;
  const planFilters = [
    includePlans && { class: named('PlanByIncludedNamesFilter'), includedNames: includePlans },
    excludePlans && { class: named('PlanByExcludedNamesFilter'), excludedNames: excludePlans },
    includeCategories && { class: named('PlanByIncludedCategoriesFilter'), includeCategories },
    excludeCategories && { class: named('PlanByExcludedCategoriesFilter'), excludeCategories },
  ];
  return { class: named('PlanMultiFilter'), planFilters: planFilters.filter(Boolean) };
}

import { StrideError } from '@stride/protocol';
import type { Terminal } from '@stride/reports';
import { pause } from '@stride/system';
import { EXIT } from '../exit-codes.ts';
import type { Options } from '../options/options.ts';
import { locateLibrary, locatePackage } from '../package-location.ts';
import { ControllerClient } from './controller-client.ts';
import { packageForm } from './package-form.ts';

interface Deployment {
  status: string;
  id: string;
  warnings?: string[] | null;
}

interface Task {
  id: string;
  ready: boolean;
  error?: string | null;
  result: Deployment;
}

const POLL_MS = 2_000;

/** `stride ap deploy`. */
export async function deploy(options: Options, terminal: Terminal): Promise<number> {
  const [controller, location, library] = [
    new ControllerClient(options),
    locatePackage(options),
    locateLibrary(options),
  ];
  const timeoutMs = options.count('deploymentTimeout') * 1000;
  const map = (name: string) => (options.text(name) ? JSON.stringify(options.pairs(name)) : undefined);
  const fields = {
    asyncDeployment: true,
    async: options.flag('async'),
    forceRefreshOfSnapshots: options.flag('forceRefreshOfSnapshots'),
    executeFunctionsLocally: options.flag('executeKeywordsOnController'),
    versionName: options.text('versionName'),
    activationExpr: options.text('activationExpression'),
    plansAttributes: map('plansAttributes'),
    functionsAttributes: map('keywordsAttributes'),
    tokenSelectionCriteria: map('tokenSelectionCriteria'),
  };
  await controller.checkVersion(options, terminal);
  const form = await packageForm(location, library);
  for (const [name, value] of Object.entries(fields)) if (value !== undefined) form.set(name, String(value));

  const deadline = Date.now() + timeoutMs;
  // An older controller answers with the deployment itself.
  let answer: Task | Deployment = await controller.send('PUT', '/rest/automation-packages', form, timeoutMs);
  while ('ready' in answer && !answer.ready) {
    if (Date.now() > deadline)
      throw new StrideError('TIMED_OUT', 'The deployment has not ended in time.', {
        hint: 'Raise --deployment-timeout.',
      });
    await pause(POLL_MS);
    const task: Task = await controller.ask(`/rest/async/${encodeURIComponent(answer.id)}`);
    answer = task;
  }
  if ('ready' in answer && answer.error) throw new StrideError('REFUSED', answer.error);
  const { status, id, warnings } = 'ready' in answer ? answer.result : answer;
  for (const warning of warnings ?? []) terminal.warn(warning);
  terminal.print(`${terminal.colors.green(status.replace(/\W/g, ''))} ${id.replace(/\W/g, '')} on ${controller.url}`);
  return EXIT.passed;
}

import { loadConfig, parseServiceArguments, refuseUnusedNames, SERVICE_OVERRIDES } from '@stride/config';
import { createServiceLogger, Lifecycle } from '@stride/service';
import { startController } from './controller.ts';
import { controllerSettings } from './settings.ts';
import { loadStepProperties } from './step-properties.ts';

/** `stride controller`. Resolves when the controller has stopped. */
export async function runControllerCommand(args: readonly string[]): Promise<void> {
  const parsed = parseServiceArguments(args, SERVICE_OVERRIDES.controller);
  const withOverrides = (data: Record<string, unknown>) => ({ ...data, ...parsed.overrides });
  const { settings, ignored, unusedNames, warnings } = parsed.file?.endsWith('.properties')
    ? { ...loadStepProperties(parsed.file, withOverrides), unusedNames: parsed.otherNames }
    : { ...loadConfig(controllerSettings, parsed, withOverrides), ignored: [] };
  refuseUnusedNames(unusedNames, SERVICE_OVERRIDES.controller);
  const logger = createServiceLogger(settings.logging);
  for (const warning of warnings) logger.warn(warning);
  if (ignored.length > 0) logger.info(`These keys have no counterpart here, and are ignored: ${ignored.join(', ')}.`);

  const lifecycle = new Lifecycle();
  const stop = await startController(settings, logger, lifecycle);
  await lifecycle.untilAskedToStop();
  await stop();
}

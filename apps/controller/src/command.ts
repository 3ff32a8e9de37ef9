import { loadConfig, parseServiceArguments } from '@stride/config';
import { InputError } from '@stride/protocol';
import { createServiceLogger } from '@stride/service';
import { onStopSignal } from '@stride/system';
import { startController } from './controller.ts';
import { controllerSettings } from './settings.ts';
import { loadStepProperties } from './step-properties.ts';

const OVERRIDABLE = ['port', 'url', 'bindAddress', 'dataDir', 'redisUrl'];

/** `stride controller`. Resolves when the controller has stopped. */
export async function runControllerCommand(args: readonly string[]): Promise<void> {
  const parsed = parseServiceArguments(args, OVERRIDABLE);
  const withOverrides = (data: Record<string, unknown>) => ({ ...data, ...parsed.overrides });
  const { settings, ignored, unusedNames } = parsed.file?.endsWith('.properties')
    ? { ...loadStepProperties(parsed.file, withOverrides), unusedNames: parsed.otherNames }
    : { ...loadConfig(controllerSettings, parsed, withOverrides), ignored: [] };
  const [stray] = unusedNames;
  if (stray !== undefined) {
    throw new InputError('BAD_USAGE', `-${stray}= is no override, and no placeholder of the configuration.`, {
      hint: `The overrides are ${OVERRIDABLE.join(', ')}. Put other settings into a file, and give it with -f.`,
    });
  }
  const logger = createServiceLogger(settings.logging);
  if (ignored.length > 0) logger.info(`These keys have no counterpart here, and are ignored: ${ignored.join(', ')}.`);

  const controller = await startController(settings, logger);
  const hurry = new AbortController();
  await new Promise<void>((resolve) => onStopSignal((count) => (count === 1 ? resolve() : hurry.abort())));
  await controller.stop(hurry.signal);
}

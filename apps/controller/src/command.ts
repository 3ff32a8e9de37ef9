import { loadConfig, parseServiceArguments } from '@stride/config';
import { InputError } from '@stride/protocol';
import { createServiceLogger } from '@stride/service';
import { onStopSignal } from '@stride/system';
import { startController } from './controller.ts';
import { controllerSettings } from './settings.ts';
import { loadStepProperties, setKey } from './step-properties.ts';

const OVERRIDABLE = ['port', 'url', 'bindAddress', 'dataDir', 'redisUrl'];

const overrideFor = (name: string) => OVERRIDABLE.find((known) => known.toLowerCase() === name.toLowerCase());

/** `stride controller`. Resolves when the controller has stopped. */
export async function runControllerCommand(args: readonly string[]): Promise<void> {
  const parsed = parseServiceArguments(args);
  const withOverrides = (data: Record<string, unknown>) => {
    for (const [name, value] of parsed.values) {
      const key = overrideFor(name);
      if (key) setKey(data, key, value);
    }
    return data;
  };
  const { settings, ignored, otherArguments } = parsed.file?.endsWith('.properties')
    ? { ...loadStepProperties(parsed.file, withOverrides), otherArguments: parsed.values.map(([name]) => name) }
    : { ...loadConfig(controllerSettings, parsed, withOverrides), ignored: [] };
  const stray = otherArguments.find((name) => !overrideFor(name));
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

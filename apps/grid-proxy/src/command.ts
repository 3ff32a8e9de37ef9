import { loadConfig, parseServiceArguments, refuseUnusedNames, SERVICE_OVERRIDES } from '@stride/config';
import { createServiceLogger, Lifecycle } from '@stride/service';
import { startProxy } from './proxy.ts';
import { proxySettings } from './settings.ts';

/** What a proxy started without a file uses. */
const WITHOUT_FILE = { gridUrl: 'http://localhost:8081' };
const USUAL_PORT = 8082;

/** `stride proxy`. Resolves when the proxy has stopped. */
export async function runProxyCommand(args: readonly string[]): Promise<void> {
  const parsed = parseServiceArguments(args, SERVICE_OVERRIDES.proxy);
  const { settings, unusedNames, warnings } = loadConfig(proxySettings, parsed, (data) => ({
    ...(parsed.file === undefined && WITHOUT_FILE),
    ...data,
    ...parsed.overrides,
  }));
  refuseUnusedNames(unusedNames, SERVICE_OVERRIDES.proxy);
  if (parsed.file === undefined && !new URL(settings.gridProxyUrl ?? 'http://proxy').port)
    settings.gridProxyPort ??= USUAL_PORT;
  const logger = createServiceLogger(settings.logging);
  for (const warning of warnings) logger.warn(warning);
  const lifecycle = new Lifecycle();
  const stop = await startProxy(settings, logger, lifecycle);
  await lifecycle.untilAskedToStop();
  await stop();
}

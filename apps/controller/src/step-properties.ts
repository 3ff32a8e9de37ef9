import { layOver, readText, settingsFromEnvironment } from '@stride/config';
import { InputError, isObject } from '@stride/protocol';
import { getProperties } from 'properties-file';
import { controllerSettings } from './settings.ts';
import type { ControllerSettings } from './settings.ts';

/** Step's keys and ours. The two `filenamanger` keys really are spelled so. */
export const STEP_KEYS: Record<string, string> = {
  'grid.port': 'port',
  'grid.ttl': 'agentTtlMs',
  'grid.security.jwtSecretKey': 'gridSecurity.jwtSecretKey',
  'grid.filemanager.path': 'fileManagerConfiguration.path',
  'grid.filenamanger.file.cleanup.enabled': 'fileManagerConfiguration.enableCleanup',
  'grid.filenamanger.file.cleanup.interval.minutes': 'fileManagerConfiguration.cleanupFrequencyMinutes',
  'grid.filemanager.file.cleanup.last.access.threshold.minutes': 'fileManagerConfiguration.cleanupTimeToLiveMinutes',
  'grid.client.token.selection.matchexist.timeout.ms': 'busyTimeoutMs',
  'grid.client.token.selection.nomatch.timeout.ms': 'noMatchTimeoutMs',
  'grid.client.token.reserve.timeout.ms': 'reserveTimeoutMs',
  'grid.client.token.release.timeout.ms': 'releaseTimeoutMs',
  'grid.client.ssl.allowinvalidcertificate': 'allowInvalidAgentCertificates',
  'reporting.attachments.streaming.quota.maxBytesPerExecution': 'quotas.maxBytesPerExecution',
  'reporting.attachments.streaming.quota.maxBytesPerResource': 'quotas.maxBytesPerResource',
  'reporting.attachments.streaming.quota.maxResourcesPerExecution': 'quotas.maxResourcesPerExecution',
};

/** Ours, written with dots, after this prefix. */
const OWN_PREFIX = 'stride.';

/** Reads a `step.properties`. `ignored` has its grid keys that mean nothing here. */
export function loadStepProperties(
  file: string,
  adjust: (data: Record<string, unknown>) => Record<string, unknown>,
): { settings: ControllerSettings; ignored: string[]; warnings: string[] } {
  const data: Record<string, unknown> = {};
  const origins = new Map<string, string>();
  const ignored: string[] = [];
  for (const [name, value] of Object.entries(getProperties(readText(file)))) {
    const key = name.startsWith(OWN_PREFIX)
      ? name.slice(OWN_PREFIX.length)
      : Object.hasOwn(STEP_KEYS, name) && STEP_KEYS[name];
    if (key && value.trim()) setKey(data, key, value.trim());
    if (key) origins.set(key, name);
    else if (name.startsWith('grid.')) ignored.push(name);
  }
  const environment = settingsFromEnvironment(controllerSettings);
  for (const [key, variable] of environment.origins) origins.set(key, variable);
  const result = controllerSettings.safeParse(adjust(layOver(data, environment.data)));
  if (result.success) return { settings: result.data, ignored, warnings: environment.warnings };
  const problems = result.error.issues.flatMap((issue) =>
    issue.code === 'unrecognized_keys'
      ? issue.keys.map(
          (key) => `${file}: ${OWN_PREFIX}${[...issue.path, key].join('.')} is no setting. Correct or remove it.`,
        )
      : `${file}: ${origins.get(issue.path.join('.')) ?? issue.path.join('.')} ${issue.message}.`,
  );
  throw new InputError('INVALID_FILE', problems.join('\n'));
}

/** Sets a key that may have one dot in it. */
function setKey(data: Record<string, unknown>, key: string, value: string): void {
  const [outer = key, inner] = key.split('.');
  data[outer] = inner === undefined ? value : { ...(isObject(data[outer]) && data[outer]), [inner]: value };
}

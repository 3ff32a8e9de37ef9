import type { AgentSettings } from '../settings.ts';

/** Without these, npm and most tools cannot run, so an allow-list need not name them. */
const ALWAYS_ALLOWED = /^(PATH|HOME|TMPDIR|TEMP|TMP|LANG|TZ|SystemRoot|ComSpec|PATHEXT|USERPROFILE|APPDATA)$/i;

/**
 * The environment of workers and installs: the agent's own, less the variables that hold one of its secrets.
 * `configured` are the variables that filled a placeholder.
 */
export function keywordEnvironment(settings: AgentSettings, configured: readonly string[]): NodeJS.ProcessEnv {
  const { gridSecurity, keyStorePassword, keyManagerPassword, agentForker } = settings;
  const secrets = [gridSecurity.jwtSecretKey, keyStorePassword, keyManagerPassword].filter((secret) => secret);
  const holdsSecret = (name: string, value: string) =>
    secrets.some((secret) => value === secret || (configured.includes(name) && value && secret?.includes(value)));
  const isAllowed = (name: string) =>
    ALWAYS_ALLOWED.test(name) || (agentForker.allowedEnvironment?.includes(name) ?? true);
  return Object.fromEntries(
    Object.entries(process.env).filter(([name, value = '']) => isAllowed(name) && !holdsSecret(name, value)),
  );
}

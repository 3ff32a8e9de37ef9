import type { AgentSettings } from '../settings.ts';

/** Without these, npm and most tools cannot run, so an allow-list need not name them. */
const ALWAYS_ALLOWED =
  /^(PATH|HOME|TMPDIR|TEMP|TMP|LANG|TZ|System(Root|Drive)|windir|ComSpec|PATHEXT|USERPROFILE|(LOCAL)?APPDATA|ProgramFiles.*)$/i;

/**
 * The environment of workers and installs: the agent's own, less the variables that hold one of its secrets.
 * `configured` are the variables that filled a placeholder.
 */
export function keywordEnvironment(settings: AgentSettings, configured: readonly string[]): NodeJS.ProcessEnv {
  const { gridSecurity, keyStorePassword, keyManagerPassword, agentForker } = settings;
  const secrets = [gridSecurity.jwtSecretKey, keyStorePassword, keyManagerPassword].filter((secret) => secret);
  const holdsSecret = (name: string, value: string) =>
    secrets.some((secret) => value === secret || (lists(configured, name) && value && secret?.includes(value)));
  const isAllowed = (name: string) =>
    ALWAYS_ALLOWED.test(name) || lists(agentForker.allowedEnvironment ?? [name], name);
  const kept = Object.entries(process.env).filter(([name, value = '']) => isAllowed(name) && !holdsSecret(name, value));
  return Object.fromEntries(kept.map(([name, value]) => [lists(['PATH'], name) ? 'PATH' : name, value]));
}

/** Windows ignores the letter case of a variable's name, which a copy of `process.env` does not. */
function lists(names: readonly string[], name: string): boolean {
  return process.platform === 'win32'
    ? names.some((each) => each.toLowerCase() === name.toLowerCase())
    : names.includes(name);
}

import { InputError } from '@stride/protocol';

/** The settings that each service also takes as an argument. */
export const SERVICE_OVERRIDES = {
  agent: ['gridHost', 'fileServerHost', 'agentPort', 'agentHost', 'agentUrl', 'agentConnection'],
  proxy: ['gridUrl', 'gridProxyName', 'gridProxyPort', 'gridProxyHost', 'gridProxyUrl', 'workingDir'],
  controller: ['port', 'url', 'bindAddress', 'dataDir', 'redisUrl'],
};

export interface ServiceArguments {
  file: string | undefined;
  /** The `-name=value` arguments, in their order. */
  values: [name: string, value: string][];
  /** Those that set a key of the configuration, by that key. */
  overrides: Record<string, string>;
  /** The names of the rest, which can only fill placeholders. */
  otherNames: string[];
}

export function parseServiceArguments(args: readonly string[], overridable: readonly string[]): ServiceArguments {
  const parsed: ServiceArguments = { file: undefined, values: [], overrides: {}, otherNames: [] };
  const overrideOf = (name: string) => overridable.find((known) => known.toLowerCase() === name.toLowerCase());
  for (let index = 0; index < args.length; index++) {
    const arg = args[index] ?? '';
    const [, name, value = ''] = /^--?([^=]+)=(.*)$/s.exec(arg) ?? [];
    const bareKey = overrideOf(/^--?(\w+)$/.exec(arg)?.[1] ?? '');
    if (/^(-f|--?config)$/.test(arg) && index + 1 < args.length) parsed.file = args[++index];
    else if (name?.toLowerCase() === 'config' || name === 'f') parsed.file = value;
    else if (bareKey && /^[^-]/.test(args[index + 1] ?? '')) parsed.values.push([bareKey, args[++index] ?? '']);
    else if (name) parsed.values.push([name, value]);
    else {
      const hint = 'Give the configuration as -f FILE or -config=FILE, and each placeholder as -name=value.';
      throw new InputError(
        'BAD_USAGE',
        `Argument ${index + 1}${arg.startsWith('-') ? ` (${arg})` : ''} is not understood.`,
        { hint },
      );
    }
  }
  for (const [name, value] of parsed.values) {
    const key = overrideOf(name);
    if (key) parsed.overrides[key] = value;
    else parsed.otherNames.push(name);
  }
  return parsed;
}

export function refuseUnusedNames([stray]: readonly string[], overridable: readonly string[]): void {
  if (stray === undefined) return;
  throw new InputError('BAD_USAGE', `-${stray}= is no override, and no placeholder of the configuration.`, {
    hint: `The overrides are ${overridable.join(', ')}. Put other settings into a file, and give it with -f.`,
  });
}

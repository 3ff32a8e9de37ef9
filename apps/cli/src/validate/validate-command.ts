import path from 'node:path';
import { unpackPackage, validatePackage } from '@stride/automation-package';
import type { AutomationPackage, Finding } from '@stride/automation-package';
import { ProblemsError } from '@stride/config';
import { count, plain } from '@stride/reports';
import type { Terminal } from '@stride/reports';
import { EXIT } from '../exit-codes.ts';
import type { Options } from '../options/options.ts';
import { locateLibrary, locatePackage } from '../package-location.ts';
import { makeScratchFolder } from '../scratch-folder.ts';

/** `stride ap validate`. Nothing of the package is run. */
export async function validateCommand(options: Options, terminal: Terminal): Promise<number> {
  const { kind, file, shownAs } = locatePackage(options);
  const library = locateLibrary(options);
  const executionParameters = Object.keys(options.pairs('executionParameters'));
  const [descriptor, name, loadOptions] =
    kind === 'zip'
      ? await unpackPackage(file, path.join(makeScratchFolder(), 'package'), shownAs, { library })
      : [file, shownAs, { library }];
  const { automationPackage, findings } = await validatePackage(descriptor, name, {
    ...loadOptions,
    executionParameters,
    alsoCheck: checkSchedules,
  });
  const failing = options.flag('strict') ? ['error', 'warning'] : ['error'];
  const isValid = !findings.some(({ severity }) => failing.includes(severity));
  if (options.flag('json')) terminal.print(JSON.stringify({ version: 1, isValid, findings }, null, 2));
  else print(findings, automationPackage, terminal);
  return isValid ? EXIT.passed : EXIT.badInput;
}

async function checkSchedules(automationPackage: AutomationPackage): Promise<Finding[]> {
  if (automationPackage.schedules.length === 0) return [];
  // oxlint-disable-next-line no-restricted-imports -- this is the lazy import that the rule asks for
  const controller = await import('@stride/controller');
  try {
    controller.checkSchedules(automationPackage);
    return [];
  } catch (error) {
    if (!(error instanceof ProblemsError)) throw error;
    return error.problems.map((problem) => ({ ...problem, severity: 'error' }));
  }
}

function print(findings: Finding[], { plans, keywords, parameters }: AutomationPackage, terminal: Terminal): void {
  const { red, yellow, green, dim } = terminal.colors;
  const colors = { error: red, warning: yellow, note: dim };
  for (const { file, line, column, severity, message } of findings) {
    terminal.print(`${plain(file)}:${line}:${column}: ${colors[severity](`${severity}:`)} ${plain(message)}`);
  }
  const counts = Object.keys(colors).flatMap((severity) => {
    const { length } = findings.filter((finding) => finding.severity === severity);
    return length > 0 ? count(length, severity) : [];
  });
  const content = `${count(plans.length, 'plan')}, ${count(keywords.size, 'keyword')} and ${count(parameters.length, 'parameter')}`;
  terminal.print(`${counts.join(', ') || green('No problems')} in ${content}.`);
}

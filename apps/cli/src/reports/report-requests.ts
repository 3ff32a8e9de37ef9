import fs from 'node:fs';
import { describeError, InputError, suggest } from '@stride/protocol';
import { newStamp, Terminal } from '@stride/reports';
import type { PlanReport, ReportType } from '@stride/reports';
import type { Options } from '../options/options.ts';

export interface ReportRequests {
  directory: string;
  /** In the name of each file. */
  stamp: string;
  outputs: Map<ReportType, Set<'file' | 'stdout'>>;
  /** Whether any of them holds attachments. */
  hasAttachments: boolean;
}

const TYPES = ['junit', 'aggregated', 'json', 'html'] as const;
const OUTPUTS = ['file', 'stdout'] as const;

/** Reads `--reportType` and makes `--reportDir`, so that neither can spoil a run at its end. */
export function readReportRequests(options: Options): ReportRequests {
  const outputs: ReportRequests['outputs'] = new Map();
  for (const given of options.list('reportType')) {
    const [types = '', ...settings] = given.split(';').filter((part, index) => index === 0 || part.trim());
    const chosen = settings.flatMap((setting) => {
      const [, list] = /^\s*output\s*=(.*)/i.exec(setting) ?? [];
      if (list !== undefined) return pick(list, OUTPUTS, 'report output');
      throw new InputError('BAD_OPTION', `reportType has the unknown setting '${setting}'.`, {
        hint: "Write it as in 'junit;output=file,stdout'.",
      });
    });
    for (const type of pick(types, TYPES, 'report type')) {
      const fallback = type === 'aggregated' ? 'stdout' : 'file';
      outputs.set(
        type,
        new Set([...(outputs.get(type) ?? []), ...(chosen.length > 0 ? chosen : ([fallback] as const))]),
      );
    }
  }
  const directory = options.text('reportDir') ?? 'reports';
  if ([...outputs.values()].some((set) => set.has('file'))) makeDirectory(directory);
  const hasAttachments = [...outputs].some(
    ([type, set]) => type === 'html' || (type !== 'aggregated' && set.has('file')),
  );
  return { directory, stamp: newStamp(), outputs, hasAttachments };
}

/** A report that a program will read has standard output to itself. */
export function terminalForResults({ outputs }: ReportRequests, terminal: Terminal): Terminal {
  const isTaken = [...outputs].some(([type, set]) => type !== 'aggregated' && set.has('stdout'));
  return isTaken ? new Terminal(process.stderr, process.stderr, process.env) : terminal;
}

/** What a plan has written is saved even if no report is asked for. */
export function isWanted({ outputs }: ReportRequests, { files }: PlanReport): boolean {
  return outputs.size > 0 || files.some(({ isWritten }) => isWritten);
}

/** Reports of earlier runs often lie in the package. They are no part of it. */
export function isReportPath(file: string): boolean {
  return /\d{8}-\d{6}-\d{6}-(junit|json|data|report\.html|aggregated\.txt)(\/|$)/.test(file);
}

function pick<Name extends string>(list: string, known: readonly Name[], what: string): Name[] {
  return list.split(',').map((given) => {
    const name = known.find((one) => one === given.trim().toLowerCase());
    if (name) return name;
    throw new InputError('BAD_OPTION', `'${given}' is no ${what}.`, { hint: suggest(given, [...known], `${what}s`) });
  });
}

function makeDirectory(directory: string): void {
  try {
    fs.mkdirSync(directory, { recursive: true });
    fs.accessSync(directory, fs.constants.W_OK);
  } catch (cause) {
    throw new InputError('BAD_OPTION', `Reports cannot be written to ${directory}: ${describeError(cause)}.`, {
      hint: 'Give another --reportDir.',
      cause,
    });
  }
}

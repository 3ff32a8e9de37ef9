import { hostname } from 'node:os';
import path from 'node:path';
import { plainName } from '@stride/file-transfer';
import { portableName } from '@stride/plan-engine';
import { LOGS } from '@stride/protocol';
import colors from 'picocolors';
import xml from 'xmlbuilder';
import type { FailureSample, PlanReport } from '../plan-report.ts';
import { formatFailure } from '../terminal/failure-details.ts';
import { plain } from '../terminal/terminal.ts';
import { casesOf, isBad, OUTCOMES } from './junit-cases.ts';
import type { TestCase } from './junit-cases.ts';
import { localTime } from './report-file.ts';
import type { Making, ReportFile } from './report-file.ts';

export interface JunitMaking extends Making {
  /** The report folder as the reader of the report will reach it. Undefined leaves attachments out. */
  attachmentsRoot: string | undefined;
}

const MAX_ERRORS_PER_CASE = 10;
const NO_COLORS = colors.createColors(false);

/** The XML, and then the attachments of its failures and the uploads of its runs. */
export function junitFiles(plans: PlanReport[], making: JunitMaking): ReportFile[] {
  const { stamp, linkOf, attachmentsRoot } = making;
  const files: ReportFile[] = [];
  const isSingle = plans.length === 1;
  const document = xml.create(isSingle ? 'testsuite' : 'testsuites', {
    encoding: 'UTF-8',
    invalidCharReplacement: '\uFFFD',
  });
  const addOutput = (element: xml.XMLElement, attached: ReportFile[], link?: string) => {
    files.push(...attached);
    const marks = attached.map((file) => `[[ATTACHMENT|${path.posix.join(attachmentsRoot ?? '', file.path)}]]\n`);
    element.ele('system-out').txt((link ? `${link}\n` : '') + marks.join(''));
  };
  plans.forEach((plan, id) => {
    const name = plain(plan.root.name);
    const cases = casesOf(plan);
    const countOf = (outcome: string) => cases.filter(({ status }) => OUTCOMES[status] === outcome).length;
    const suite = (isSingle ? document : document.ele('testsuite', { id, package: name })).att({
      name,
      time: seconds(plan.durationMs),
      timestamp: localTime(plan.startedAtMs),
      hostname: hostname(),
      tests: cases.length,
      skipped: countOf('skipped'),
      failures: countOf('failures'),
      errors: countOf('errors'),
    });
    for (const one of cases) {
      const element = suite.ele('testcase', {
        classname: name,
        name: plain(one.name),
        time: seconds(one.durationMs),
      });
      addOutcome(element, one);
      const attached = attachmentsRoot === undefined ? [] : filesOf(plan.id, one, making);
      if (linkOf || attached.length > 0) addOutput(element, attached, linkOf?.(plan.id));
    }
    const ofRun = plan.files
      .filter(({ isWritten }) => !isWritten)
      .map((file) => ({
        path: `${stamp}-junit/attachments/${plan.id}/${file.file}`,
        content: () => making.open(plan.id, file),
      }));
    addOutput(suite, attachmentsRoot === undefined ? [] : ofRun);
    suite.ele('system-err');
  });
  return [{ path: `${stamp}-junit/${stamp}-junit.xml`, content: `${document.end({ pretty: true })}\n` }, ...files];
}

function addOutcome(element: xml.XMLElement, one: TestCase): void {
  if (OUTCOMES[one.status] === 'skipped') element.ele('skipped');
  if (!isBad(one)) return;
  const listed = one.failures.slice(0, MAX_ERRORS_PER_CASE);
  const tag = one.status === 'FAILED' ? 'failure' : 'error';
  const add = (failures: FailureSample[]) => {
    const message = plain(failures.map((failure) => failure.message.trim()).join('; ')) || `It ended as ${one.status}.`;
    const details = failures.map((failure) => formatFailure(failure, NO_COLORS).join('\n'));
    element.ele(tag, { message, type: one.status }).txt(details.join('\n\n'));
  };
  if (tag === 'error' || listed.length === 0) add(listed);
  else for (const failure of listed) add([failure]);
}

function filesOf(executionId: string, one: TestCase, { stamp, open }: Making): ReportFile[] {
  const folder = `${stamp}-junit/attachments/${executionId}-${one.id}`;
  const files = new Map<string, ReportFile>();
  const add = (given: string, content: ReportFile['content'] | undefined) => {
    if (!content) return;
    const plainly = portableName(plainName(given).slice(-100).replace(/^\.*$/, 'attachment'));
    let name = plainly;
    for (let turn = 2; files.has(name.toLowerCase()); turn++) name = `${turn}-${plainly}`;
    files.set(name.toLowerCase(), { path: `${folder}/${name}`, content });
  };
  const failures = one.failures.slice(0, MAX_ERRORS_PER_CASE);
  for (const { stack } of failures) add(LOGS.exception.name, stack);
  // Several asserts may have judged one call.
  for (const call of new Map(failures.map(({ call }) => [JSON.stringify(call), call])).values()) {
    if (!call) continue;
    for (const attachment of call.attachments) add(attachment.name, () => open(executionId, attachment));
    const logs = [
      [LOGS.exception.name, call.stack],
      [LOGS.install.name, call.install],
      [LOGS.process.name, call.printed],
    ] as const;
    for (const [name, text] of logs) if (!call.attachments.some((whole) => whole.name === name)) add(name, text);
  }
  return [...files.values()];
}

function seconds(ms: number): string {
  return (ms / 1000).toFixed(2);
}

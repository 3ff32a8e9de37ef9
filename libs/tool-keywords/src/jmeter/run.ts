import fs from 'node:fs';
import path from 'node:path';
import { InputError } from '@stride/protocol';
import type { KeywordOutput } from '@stride/protocol';
import { describeExit } from '@stride/system';
import { Counts } from '../counts.ts';
import { eachLine } from '../lines.ts';
import { Samples } from '../samples.ts';
import type { Job } from '../tool.ts';
import { variablesOf } from '../variables.ts';
import { verdictOf } from '../verdict.ts';
import { attachmentOf, errorsIn } from './log.ts';
import { readResults, RESULT_PROPERTIES } from './results.ts';
import { propertiesFile, withVariables } from './test-plan.ts';

const ENGINE_PROPERTIES: [string, string][] = [
  // No control port: anyone could stop the test through it, and only eleven can be open at once.
  ['jmeterengine.nongui.port', '0'],
  // A plugin's thread must not keep the call waiting.
  ['jmeterengine.force.system.exit', 'true'],
];

export async function run(job: Job): Promise<Omit<KeywordOutput, 'attachments'>> {
  const variables = variablesOf(job);
  const name = path.basename(job.script);
  const testPlan = withVariables(fs.readFileSync(job.script), variables);
  if (!testPlan) {
    throw new InputError('NOT_A_TEST_PLAN', `'${name}' is not a whole JMeter test plan.`, {
      hint: 'Open it in JMeter, and save it again.',
    });
  }
  const properties = propertiesFile([...variables, ...RESULT_PROPERTIES, ...ENGINE_PROPERTIES]);
  const [log, results] = [job.createFile('.stride.log'), job.createFile('.stride.jtl')];
  job.attach(() => attachmentOf(log.fd));
  const jmeter = job.start([
    '--nongui',
    // In the place of the original, since the paths in a test plan start at its folder.
    '--testfile',
    job.createFile(name, testPlan).path,
    '--addprop',
    job.createFile('.stride.properties', properties).path,
    // JMeter misses this option if it is joined by '=', and reads quotes in its path as a date format.
    '--jmeterlogfile',
    path.basename(log.path),
    '--logfile',
    results.path,
  ]);
  const print = (line: string) => job.print(`${line}\n`);
  const [exit] = await Promise.all([jmeter.exited, eachLine(jmeter.stdout, print), eachLine(jmeter.stderr, print)]);

  const samples = new Samples();
  const failed = new Counts();
  await readResults(streamOf(results.fd), (sample) => {
    samples.add(sample);
    if (sample.errorCount > 0) failed.add(sample.label, sample.errorCount);
  });
  const faults = [
    exit.code !== 0 && `JMeter ${describeExit(exit)}.`,
    (await errorsIn(streamOf(log.fd))).describe('JMeter logged errors'),
  ].filter(Boolean);
  if (faults.length === 0 && samples.count === 0) faults.push(`'${name}' took no sample, so nothing was tested.`);
  return {
    ...samples.result((message) => job.warn(message)),
    error: verdictOf(faults, [failed.describe('Samples failed')]),
  };
}

function streamOf(fd: number): fs.ReadStream {
  return fs.createReadStream('', { fd, start: 0, autoClose: false });
}

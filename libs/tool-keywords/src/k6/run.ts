import { InputError } from '@stride/protocol';
import type { KeywordOutput } from '@stride/protocol';
import { describeExit } from '@stride/system';
import { eachLine } from '../lines.ts';
import type { Job } from '../tool.ts';
import { variablesOf } from '../variables.ts';
import { verdictOf } from '../verdict.ts';
import { K6Output } from './output.ts';

const OPTIONS = [
  '--quiet',
  '--no-color',
  '--no-usage-report',
  // No control port: any local user could steer the test through it, and parallel calls would compete for it.
  '--address=',
  '--include-system-env-vars',
  // They decide the verdict, so no variable may turn them off.
  '--no-thresholds=false',
  '--log-output=stderr',
  '--log-format=json',
  // Some kilobytes for each request, so it is read as it comes and never stored.
  '--out=json=-',
];

/** A crossed threshold, `test.abort()` and `test.fail()`. */
const FAILURE_CODES: (number | null)[] = [99, 108, 110];
/** For one variable, Linux allows 128 KB and Windows 32. For all together, macOS allows 1 MB. */
const MAX_VARIABLE_KB = process.platform === 'win32' ? 32 : 128;
const MAX_ENVIRONMENT_BYTES = 900 * 1024;
/** The engine sets these by itself, so nobody misses one that is too long. */
const AUTOMATIC = ['previous', 'output'];

export async function run(job: Job): Promise<Omit<KeywordOutput, 'attachments'>> {
  const settings = Object.entries(job.settings).map(([name, value]) => `--${name}=${String(value)}`);
  const k6 = job.start(['run', ...OPTIONS, ...settings, job.script], environmentOf(job));
  const output = new K6Output((text) => job.print(text));
  const [exit] = await Promise.all([
    k6.exited,
    eachLine(k6.stdout, (line) => output.readResult(line)),
    eachLine(k6.stderr, (line) => output.readLog(line)),
  ]);

  const isFailure = FAILURE_CODES.includes(exit.code);
  const ending = exit.code !== 0 && `k6 ${describeExit(exit)}${output.lastError ? `: ${output.lastError}` : '.'}`;
  const { payload, measures } = output.samples.result((message) => job.warn(message));
  const { iterations, checks, failedChecks, failedRequests, scriptErrors } = output;
  const judged = output.leftToThresholds.describe("Failures that the script's thresholds judge");
  return {
    payload: { ...payload, iterations, checks },
    measures,
    // k6 itself exits with 0 after an exception, a failed check and a failed request.
    error: verdictOf(
      [!isFailure && ending, scriptErrors.describe('The script threw')],
      [
        isFailure && ending,
        isFailure && judged,
        failedChecks.describe('Checks failed'),
        failedRequests.describe('Requests failed'),
      ],
    ),
  };
}

/** The script finds them in `__ENV`. */
function environmentOf(job: Job): Record<string, string> {
  const env: [string, string][] = [];
  let room = MAX_ENVIRONMENT_BYTES;
  const isInput = (name: string) => Object.hasOwn(job.inputs, name);
  const inputsFirst = [...variablesOf(job)].sort(([a], [b]) => Number(isInput(b)) - Number(isInput(a)));
  for (const [name, value] of inputsFirst) {
    const bytes = Buffer.byteLength(name + value);
    const obstacle =
      (name.includes('=') && "its name has an '='") ||
      ((name + value).includes('\0') && 'it holds a NUL character') ||
      (bytes > MAX_VARIABLE_KB * 1024 - 2 && `it is longer than ${MAX_VARIABLE_KB} KB`) ||
      (bytes > room && 'all variables together are longer than 900 KB');
    if (!obstacle) {
      env.push([name, value]);
      room -= bytes;
    } else if (isInput(name)) {
      throw new InputError('NOT_A_VARIABLE', `The input '${name}' cannot be a variable of k6: ${obstacle}.`, {
        hint: 'Put such data into a file beside the script.',
      });
    } else if (!AUTOMATIC.includes(name)) {
      job.warn(`The variable '${name}' is not passed to k6: ${obstacle}.`);
    }
  }
  return Object.fromEntries(env);
}

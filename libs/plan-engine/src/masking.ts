import { maskFile } from '@stride/automation-package';
import type { Secrets } from '@stride/automation-package';
import { LOGS } from '@stride/protocol';
import type { Attachment, JsonObject, Measure } from '@stride/protocol';
import type { CallRecord, Failure, Measurement, StepEnded } from './events.ts';

/** Its call is masked already. */
export function maskEnd(event: StepEnded, secrets: Secrets): StepEnded {
  if (secrets.isEmpty) return event;
  const { failure, details, measurements } = event;
  return {
    ...event,
    failure: failure && maskFailure(failure, secrets),
    details: details && secrets.mask(details),
    measurements: measurements?.map((measurement) => maskMeasure(measurement, secrets)),
  };
}

export async function maskCall(call: CallRecord, secrets: Secrets): Promise<CallRecord> {
  const { payload, error, attachments, measures } = call.output;
  const output = {
    payload: payload && secrets.maskObject(payload),
    error: error && { ...error, msg: secrets.mask(error.msg) },
    attachments: await Promise.all(attachments.map((attachment) => maskAttachment(attachment, secrets))),
    measures: measures?.map((measure) => maskMeasure(measure, secrets)),
  };
  return { ...call, input: secrets.maskObject(call.input), output };
}

function maskFailure({ message, expected, actual, attachments }: Failure, secrets: Secrets): Failure {
  return {
    message: secrets.mask(message),
    expected: expected && secrets.mask(expected),
    actual: actual && secrets.mask(actual),
    attachments: attachments?.map((log) => ({
      ...log,
      hexContent: secrets.maskBytes(contentOf(log)).toString('base64'),
    })),
  };
}

function maskMeasure<One extends Measure | Measurement>(measure: One, secrets: Secrets): One {
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- it came from an agent as JSON
  const data = measure.data && secrets.maskObject(measure.data as JsonObject);
  return { ...measure, name: secrets.mask(measure.name), data };
}

async function maskAttachment(attachment: Attachment, secrets: Secrets): Promise<Attachment> {
  const { name, description, hexContent } = attachment;
  const content = contentOf(attachment);
  const whole = await maskFile(content, secrets);
  const masked = name === LOGS.process.name ? withoutCutLines(whole) : whole;
  return {
    ...attachment,
    name: secrets.mask(name),
    description: description && secrets.mask(description),
    hexContent: masked === content ? hexContent : masked.toString('base64'),
  };
}

function contentOf({ hexContent }: Attachment): Buffer {
  return Buffer.from(hexContent, 'base64');
}

const CUT = /\n\[\d+ bytes of output dropped\]\n/;
const LONGEST_PART = 1_000;

/** An agent drops the middle of a long output, and a value that it cuts through would no longer be recognised. */
function withoutCutLines(log: Buffer): Buffer {
  const cut = CUT.exec(log.toString('latin1'));
  if (!cut) return log;
  const [start, end] = [cut.index, cut.index + cut[0].length];
  const from = Math.max(log.lastIndexOf('\n', Math.max(0, start - 1)), start - LONGEST_PART, 0);
  const to = Math.min(log.indexOf('\n', end) + 1 || log.length, end + LONGEST_PART);
  return Buffer.concat([log.subarray(0, from), log.subarray(start, end), log.subarray(to)]);
}

import { types } from 'node:util';
import { logAttachment, technicalError } from '@stride/protocol';
import { REPLY_END, REPLY_START } from '../reply-layout.ts';
import type { CallResult } from './output-builder.ts';
import { isError, messageOf } from './thrown.ts';

export interface SerializedReply {
  failed: boolean;
  parts: (string | Buffer)[];
}

/** Turns a call's result into the bytes of the HTTP reply. What cannot be sent fails the call, and says why. */
export function serializeReply(result: CallResult, maxBytes: number): SerializedReply {
  try {
    return serialize(result, maxBytes);
  } catch (error) {
    const message = [result.error?.msg.slice(0, 10_000), `The keyword's output cannot be sent: ${messageOf(error)}.`];
    const failure = technicalError(message.filter(Boolean).join('\n'));
    return serialize({ payload: {}, error: failure, attachments: [], measures: [], warnings: [] }, Infinity);
  }
}

function serialize({ payload, error, attachments, measures, warnings }: CallResult, maxBytes: number): SerializedReply {
  const json = toJson(payload, 'output');
  if (!json.startsWith('{')) throw new Error('output.send needs an object of output fields');
  // Whatever JSON loses shows up as one of these two.
  const lost =
    json.includes('null') || json.includes('{}', 1) || !isPlain(payload) ? inspect(payload, 'output').lost : [];
  const notes = [...warnings, ...lost].map((note) => note.replace(/\s*\n\s*/g, ' '));
  const all = notes.length > 0 ? [...attachments, logAttachment('warnings', notes.join('\n'))] : attachments;

  const parts: (string | Buffer)[] = [];
  let text = `${REPLY_START}"payload":${json}`;
  if (error) text += `,"error":${JSON.stringify(error)}`;
  if (measures.length > 0) text += `,"measures":${toJson(measures, 'measures')}`;
  text += ',"attachments":[';
  const bytes = all.reduce((sum, { hexContent }) => sum + hexContent.length, text.length);
  if (bytes > maxBytes) {
    const megabytes = (count: number) => Math.ceil(count / 2 ** 20);
    throw new Error(`it is ${megabytes(bytes)} MB, and the agent's maxOutputSizeMb is ${megabytes(maxBytes)}`);
  }
  all.forEach(({ hexContent, ...fields }, index) => {
    text += `${index > 0 ? ',' : ''}${JSON.stringify(fields).slice(0, -1)},"hexContent":"`;
    if (hexContent.length < LARGE_ATTACHMENT) {
      text += `${hexContent}"}`;
    } else {
      parts.push(text, Buffer.from(hexContent, 'latin1'));
      text = '"}';
    }
  });
  return { failed: error !== undefined, parts: [...parts, text + REPLY_END] };
}

const LARGE_ATTACHMENT = 32 * 1024;
const MOST_NOTES = 10;

function isPlain(value: unknown): boolean {
  return Object.getPrototypeOf(value) === Object.prototype;
}

function toJson(value: unknown, name: string): string {
  try {
    return (JSON.stringify(value) as string | undefined) ?? '';
  } catch (cause) {
    throw new Error(inspect(value, name).unsendable ?? messageOf(cause), { cause });
  }
}

/** Finds the fields that JSON refuses or empties. */
function inspect(root: unknown, rootName: string): { unsendable?: string; lost: string[] } {
  const found: { unsendable?: string; lost: string[] } = { lost: [] };
  const ancestors = new Set<object>();
  const lose = (note: string) => found.lost.length < MOST_NOTES && found.lost.push(note);
  const visit = (value: unknown, name: string): void => {
    if (typeof value === 'bigint') found.unsendable ??= `${name} is a BigInt; convert it to a number or text`;
    if (typeof value === 'number' && !Number.isFinite(value)) lose(`${name} is ${value}, which is sent as null.`);
    if (typeof value !== 'object' || value === null || 'toJSON' in value || found.unsendable) return;
    if (ancestors.has(value)) return void (found.unsendable = `${name} refers back to an object that contains it`);
    if (types.isPromise(value)) lose(`${name} is a Promise, which is sent as {}. Is an await missing?`);
    if (types.isMap(value) || types.isSet(value) || isError(value)) {
      lose(`${name} is of type ${value.constructor.name}, whose content is lost in JSON.`);
    }
    ancestors.add(value);
    for (const [key, member] of Object.entries(value))
      visit(member, Array.isArray(value) ? `${name}[${key}]` : `${name}.${key}`);
    ancestors.delete(value);
  };
  visit(root, rootName);
  return found;
}

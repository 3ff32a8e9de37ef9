import { technicalError } from '@stride/protocol';
import type { Attachment, KeywordOutput } from '@stride/protocol';
import { REPLY_END, REPLY_START } from '../reply-layout.ts';
import { serializeReply } from '../worker/serialize-reply.ts';

/** The reply to a call that the keyword did not get to answer. */
export function errorReply(message: string): Buffer[] {
  const error = JSON.stringify(technicalError(message));
  return [Buffer.from(`${REPLY_START}"payload":{},"error":${error},"attachments":[${REPLY_END}`)];
}

/** The reply to a call that ran without a worker. */
export function outputReply(
  { payload = {}, error, measures = [] }: Omit<KeywordOutput, 'attachments'>,
  maxBytes: number,
): { failed: boolean; reply: Buffer[] } {
  const { failed, parts } = serializeReply({ payload, error, measures, attachments: [], warnings: [] }, maxBytes);
  return { failed, reply: parts.map((part) => Buffer.from(part)) };
}

/** Adds attachments to a reply without parsing it. */
export function withAttachments(reply: Buffer[], attachments: readonly Attachment[]): Buffer[] {
  if (attachments.length === 0) return reply;
  // Every chunk has a byte at least, so these hold the ending and the byte before it.
  const tailChunks = REPLY_END.length + 1;
  const tail = Buffer.concat(reply.slice(-tailChunks)).subarray(0, -REPLY_END.length);
  const separator = tail.at(-1) === '['.charCodeAt(0) ? '' : ',';
  const added = separator + JSON.stringify(attachments).slice(1, -1) + REPLY_END;
  return [...reply.slice(0, -tailChunks), tail, Buffer.from(added)];
}

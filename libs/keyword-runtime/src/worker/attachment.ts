import { isObject } from '@stride/protocol';
import type { Attachment } from '@stride/protocol';

/** Checks what a keyword attaches, and keeps only the fields that a Step controller accepts. */
export function toAttachment(given: unknown): Attachment {
  if (!isObject(given) || typeof given.name !== 'string') {
    throw new TypeError('output.attach needs an object with a name and hexContent.');
  }
  const { name, hexContent, mimeType, description, isDirectory } = given;
  return {
    name,
    ...(typeof mimeType === 'string' && { mimeType }),
    ...(typeof description === 'string' && { description }),
    ...(typeof isDirectory === 'boolean' && { isDirectory }),
    hexContent: toBase64(hexContent, name),
  };
}

/** The result is standard base64, so it can go into JSON without escaping. */
function toBase64(content: unknown, name: string): string {
  if (content instanceof Uint8Array) {
    return Buffer.from(content.buffer, content.byteOffset, content.byteLength).toString('base64');
  }
  if (typeof content === 'string') {
    // Decoding and encoding again is faster than a regular expression.
    const standard = Buffer.from(content, 'base64').toString('base64');
    if (standard === content) return standard;
    if (!/[^\w\s+/=-]|=[^=\s]/.test(content)) return standard;
  }
  const hint = content instanceof Promise ? ' It is a Promise: is an await missing?' : '';
  throw new TypeError(`The hexContent of attachment '${name}' must be a Buffer or base64 text.${hint}`);
}

import fs from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { promisify } from 'node:util';
import { CHECKSUM_FIELD, formatChecksum } from './checksum.ts';
import { formatDisposition } from './content-disposition.ts';
import type { FileHead } from './incoming-file.ts';

export interface OutgoingFile {
  head: FileHead;
  /** The offset of the first chunk. */
  from: number;
  /** A chunk is good only until the next is asked for. */
  chunks: AsyncIterable<Buffer> | Buffer;
  /** Asked after the last chunk, if the head has no checksum. */
  lateChecksum?: () => string | undefined;
  disposition?: string;
}

/** A reader that has stopped would otherwise keep its file from being evicted. */
const STALLED_AFTER_MS = 300_000;
const CHUNK_BYTES = 512 * 1024;
/** Reading this much costs less than handing it to another thread. */
const SMALL_BYTES = 128 * 1024;
const HELD_BACK_BYTES = 1024;
const MOST_SPARE_BUFFERS = 64;

const read = promisify(fs.read);
const spareBuffers: Buffer[] = [];

/** Where a request wants to go on from. Any other range is answered with the whole file, as HTTP allows. */
export function resumeOffset({ headers }: IncomingMessage, size = Infinity): number {
  const offset = Number(/^bytes=(\d+)-$/.exec(headers.range ?? '')?.[1] ?? 0);
  return offset < size ? offset : 0;
}

/** Whether the caller is one of ours, which reads a checksum after the body. */
export function takesTrailers({ headers }: IncomingMessage): boolean {
  return headers.te === 'trailers';
}

/** Sends a file. If its chunks fail, the connection is cut and the error thrown, so that it never looks complete. */
export async function sendFile(response: ServerResponse, file: OutgoingFile): Promise<void> {
  const { head, from, chunks, lateChecksum, disposition = formatDisposition(head) } = file;
  const hasTrailer = head.sha256 === undefined && takesTrailers(response.req);
  response.writeHead(from > 0 ? 206 : 200, {
    'content-type': 'application/octet-stream',
    'content-disposition': disposition,
    'accept-ranges': 'bytes',
    ...(head.sha256 !== undefined && { [CHECKSUM_FIELD]: formatChecksum(head.sha256) }),
    ...(hasTrailer ? { trailer: CHECKSUM_FIELD } : head.size !== undefined && { 'content-length': head.size - from }),
    ...(from > 0 && { 'content-range': `bytes ${from}-${Number(head.size) - 1}/${head.size}` }),
  });
  let onWritten = (_error?: unknown) => {};
  // A write to a closed connection may never call back.
  response.once('close', () => onWritten());
  if (Buffer.isBuffer(chunks) && chunks.length <= SMALL_BYTES) return void response.end(chunks);
  response.setTimeout(STALLED_AFTER_MS, () => response.destroy());
  try {
    for await (const chunk of Buffer.isBuffer(chunks) ? [chunks] : chunks) {
      if (response.destroyed) return;
      await new Promise<unknown>((resolve) => response.write(chunk, (onWritten = resolve)));
    }
    const checksum = hasTrailer && lateChecksum?.();
    if (checksum) response.addTrailers({ [CHECKSUM_FIELD]: formatChecksum(checksum) });
    response.end();
  } catch (error) {
    response.destroy();
    throw error;
  }
}

/** Reads part of an open file through one buffer, so that serving it makes no garbage. */
export async function* readChunks(descriptor: number, from: number, to: number): AsyncGenerator<Buffer> {
  const buffer = spareBuffers.pop() ?? Buffer.allocUnsafeSlow(CHUNK_BYTES);
  try {
    for (let at = from; at < to;) {
      const length = Math.min(to - at, CHUNK_BYTES);
      const count =
        length <= SMALL_BYTES
          ? fs.readSync(descriptor, buffer, 0, length, at)
          : (await read(descriptor, buffer, 0, length, at)).bytesRead;
      if (count === 0) throw new Error('The file has become shorter.');
      at += count;
      yield buffer.subarray(0, count);
    }
  } finally {
    if (spareBuffers.length < MOST_SPARE_BUFFERS) spareBuffers.push(buffer);
  }
}

/** Keeps the last bytes until `chunks` has ended without an error, which is when a file has passed its check. */
export async function* holdingBackEnd(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let held: Buffer | undefined;
  for await (const chunk of chunks) {
    if (held) yield held;
    held = Buffer.from(chunk.subarray(-HELD_BACK_BYTES));
    if (chunk.length > HELD_BACK_BYTES) yield chunk.subarray(0, -HELD_BACK_BYTES);
  }
  if (held) yield held;
}

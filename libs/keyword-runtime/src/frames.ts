import type { Writable } from 'node:stream';
import { nextTurn } from './next-turn.ts';

/** A frame is: body length (4 bytes), type (1), id (4), body. */
const HEADER_BYTES = 9;

export interface Frame {
  type: number;
  id: number;
  /** The chunks as they arrived, so that a large reply is relayed without a copy. */
  body: Buffer[];
}

export function writeFrame(stream: Writable, type: number, id: number, body: string | (string | Buffer)[] = ''): void {
  const [first = '', ...rest] = typeof body === 'string' ? [body] : body;
  const firstBytes = Buffer.byteLength(first);
  const start = Buffer.allocUnsafe(HEADER_BYTES + firstBytes);
  start.writeUInt32LE(rest.reduce((sum, part) => sum + Buffer.byteLength(part), firstBytes));
  start.writeUInt8(type, 4);
  start.writeUInt32LE(id, 5);
  if (typeof first === 'string') start.write(first, HEADER_BYTES);
  else first.copy(start, HEADER_BYTES);
  stream.write(start);
  for (const part of rest) stream.write(part);
}

/** Sends the frames of this turn of the event loop in one write, which also wakes the other side only once. */
export function gatherFrames(stream: Writable): void {
  if (stream.writableCorked) return;
  stream.cork();
  nextTurn(() => stream.uncork());
}

/** Returns a listener for a stream's `data` event that calls `onFrame` for each complete frame. */
export function frameReader(onFrame: (frame: Frame) => void): (chunk: Buffer) => void {
  let partialHeader: Buffer | undefined;
  let frame: Frame | undefined;
  let missing = 0;
  return (received) => {
    const chunk = partialHeader ? Buffer.concat([partialHeader, received]) : received;
    partialHeader = undefined;
    for (let at = 0; at < chunk.length;) {
      if (!frame) {
        if (chunk.length - at < HEADER_BYTES) {
          partialHeader = chunk.subarray(at);
          return;
        }
        missing = chunk.readUInt32LE(at);
        frame = { type: chunk.readUInt8(at + 4), id: chunk.readUInt32LE(at + 5), body: [] };
        at += HEADER_BYTES;
      }
      const part = chunk.subarray(at, at + missing);
      if (part.length > 0) frame.body.push(part);
      at += part.length;
      missing -= part.length;
      if (missing > 0) return;
      const complete = frame;
      frame = undefined;
      onFrame(complete);
    }
  };
}

export function textOf(body: Buffer[]): string {
  return (body.length === 1 && body[0] ? body[0] : Buffer.concat(body)).toString();
}

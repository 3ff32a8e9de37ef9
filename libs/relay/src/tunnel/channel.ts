import { Duplex } from 'node:stream';

/** What a channel may send before the other side has read it. It is also the most that it puts ahead of the others. */
const WINDOW_BYTES = 512 * 1024;
export const MOST_BYTES_IN_FRAME = 64 * 1024;

export interface ChannelEnd {
  sendData(bytes: Buffer): void;
  sendCredit(count: number): void;
  sendClose(): void;
}

/** One connection inside a tunnel. HTTP servers and clients take it for a socket. */
export class Channel extends Duplex {
  readonly #end: ChannelEnd;
  #credit = WINDOW_BYTES;
  /** Received, and not yet given back as credit. */
  #owed = 0;
  #pending: { chunks: Buffer[]; done: () => void } | undefined;
  #isClosed = false;

  constructor(end: ChannelEnd) {
    super({ allowHalfOpen: false, highWaterMark: MOST_BYTES_IN_FRAME });
    this.#end = end;
    // Whoever uses the channel listens too, but perhaps not yet or no longer.
    this.on('error', () => {});
  }

  onData(bytes: Buffer): void {
    this.#owed += bytes.length;
    if (this.#owed > WINDOW_BYTES) this.destroy(new Error('the other side of the tunnel sent more than it may'));
    else this.push(bytes);
  }

  onCredit(count: number): void {
    this.#credit += count;
    this.#flush();
  }

  onClose(): void {
    this.#isClosed = true;
    this.push(null);
    this.#flush();
  }

  override _read(): void {
    if (this.#owed < WINDOW_BYTES / 4 || this.#isClosed) return;
    this.#end.sendCredit(this.#owed);
    this.#owed = 0;
  }

  override _writev(writes: { chunk: Buffer }[], done: () => void): void {
    const chunks = writes.map(({ chunk }) => chunk);
    // The head and body of a small message share one frame.
    const isSmall = chunks.reduce((sum, { length }) => sum + length, 0) <= MOST_BYTES_IN_FRAME;
    this.#pending = { chunks: isSmall && chunks.length > 1 ? [Buffer.concat(chunks)] : chunks, done };
    this.#flush();
  }

  override _final(done: () => void): void {
    done();
    this.destroy();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    if (!this.#isClosed) this.#end.sendClose();
    this.#isClosed = true;
    this.#flush();
    done(error);
  }

  #flush(): void {
    if (!this.#pending) return;
    const { chunks, done } = this.#pending;
    for (let chunk; !this.#isClosed && (chunk = chunks[0]);) {
      if (this.#credit === 0) return;
      const count = Math.min(chunk.length, this.#credit, MOST_BYTES_IN_FRAME);
      this.#credit -= count;
      if (count > 0) this.#end.sendData(chunk.subarray(0, count));
      if (count < chunk.length) chunks[0] = chunk.subarray(count);
      else chunks.shift();
    }
    this.#pending = undefined;
    done();
  }
}

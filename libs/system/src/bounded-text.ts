import { noteGarbage } from './garbage.ts';

/** Collects a process's output in bounded memory: its start, its end, and how much was dropped between. */
export class BoundedText {
  readonly #halfBytes: number;
  readonly #head: Buffer[] = [];
  #tail: Buffer[] = [];
  #headBytes = 0;
  #tailBytes = 0;
  #totalBytes = 0;

  constructor(limitBytes: number) {
    this.#halfBytes = Math.floor(limitBytes / 2);
  }

  append(chunk: Buffer): void {
    this.#totalBytes += chunk.length;
    const room = Math.min(chunk.length, this.#halfBytes - this.#headBytes);
    if (room > 0) this.#head.push(chunk.subarray(0, room));
    this.#headBytes += room;
    if (room === chunk.length) return;
    noteGarbage(chunk.length);
    this.#tail.push(chunk.subarray(room));
    this.#tailBytes += chunk.length - room;
    if (this.#tailBytes > 2 * this.#halfBytes) this.#trimTail();
  }

  toString(): string {
    if (this.#totalBytes === 0) return '';
    this.#trimTail();
    const dropped = this.#totalBytes - this.#headBytes - this.#tailBytes;
    const gap = dropped > 0 ? [Buffer.from(`\n[${dropped} bytes of output dropped]\n`)] : [];
    return Buffer.concat([...this.#head, ...gap, ...this.#tail]).toString();
  }

  #trimTail(): void {
    const kept = Buffer.concat(this.#tail).subarray(-this.#halfBytes);
    this.#tail = [kept];
    this.#tailBytes = kept.length;
  }
}

export function lastLines(text: string, count: number): string {
  return text.trimEnd().split('\n').slice(-count).join('\n');
}

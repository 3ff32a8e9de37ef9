import fs from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import path from 'node:path';
import type { Lease, Room, Shelf } from '@stride/cache';
import { checkZip, readChunks } from '@stride/file-transfer';
import type { FileHead, IncomingFile } from '@stride/file-transfer';
import { StrideError } from '@stride/protocol';
import { deferred, isDiskFull } from '@stride/system';
import { CONTENT, markChecked } from './cached-file.ts';
import type { CachedFile } from './cached-file.ts';

type Outcome =
  | { kind: 'whole' }
  | { kind: 'failed'; error: unknown }
  /** The disk took no more. `unstored` came after what it has, and `rest` goes on after that. */
  | { kind: 'no-room'; error: unknown; unstored: Buffer | undefined; rest: IncomingFile };

/** What a reader knows once it has had the last byte. */
export interface ReadResult {
  sha256?: string | undefined;
  size?: number;
}

/** A file of unknown size asks for room in steps of this. */
const ROOM_STEP_BYTES = 2 ** 20;

/** One download into the cache, which any number of readers follow while it arrives, each at its own pace. */
export class SharedDownload {
  readonly head: FileHead;
  /** Resolves when a request that comes later must no longer join. */
  readonly ended: Promise<Outcome>;
  readonly #incoming: IncomingFile;
  readonly #expectedBytes: number | undefined;
  #file: FileHandle | undefined;
  #lease: Lease<CachedFile> | undefined;
  #storedBytes = 0;
  #unstored: Buffer | undefined;
  #outcome: Outcome | undefined;
  #hasFailed = false;
  #changed = deferred();
  /** The readers, and the download itself. */
  #users = 1;
  #isIncomingTaken = false;

  /** `expectedBytes` is the size that the file had on an earlier pass, for a grid that declares none. */
  constructor(shelf: Shelf<CachedFile>, name: string, incoming: IncomingFile, head: FileHead, expectedBytes?: number) {
    this.head = head;
    this.#incoming = incoming;
    this.#expectedBytes = head.size ?? expectedBytes;
    this.ended = this.#run(shelf, name);
  }

  get storedBytes(): number {
    return this.#storedBytes;
  }

  /** The file from an offset that is stored already. It ends only after the whole has passed its check. */
  async *read(from: number, result: ReadResult): AsyncGenerator<Buffer> {
    for (let at = from; !this.#outcome || at < this.#storedBytes;) {
      if (this.#outcome?.kind === 'failed') break;
      const to = this.#storedBytes;
      if (this.#file && at < to) yield* readChunks(this.#file.fd, at, to);
      else await this.#changed.promise;
      at = to;
    }
    if (this.#outcome.kind === 'failed') throw this.#outcome.error;
    let source = this.#incoming;
    if (this.#outcome.kind === 'no-room') {
      // With nowhere to keep the bytes, readers cannot share them: the first gets the open download.
      if (this.#isIncomingTaken) source = this.#outcome.rest.fork();
      this.#isIncomingTaken = true;
      if (this.#outcome.unstored) yield this.#outcome.unstored;
      yield* source;
    }
    Object.assign(result, { sha256: source.sha256, size: source.offset });
  }

  /** Keeps the file open until the returned function is called. */
  join(): () => void {
    this.#users++;
    return () => this.#leave();
  }

  #leave(): void {
    if (--this.#users > 0) return;
    this.#incoming.close();
    this.#file?.close().catch(() => {});
    this.#lease?.release();
  }

  async #run(shelf: Shelf<CachedFile>, name: string): Promise<Outcome> {
    try {
      this.#lease = await shelf.acquire(name, (directory, room) =>
        this.#fill(path.join(directory, CONTENT), room).catch((error: unknown) => {
          // At a full disk the cache would evict everything and try again, but the bytes are not there twice.
          throw isDiskFull(error) ? new StrideError('DISK_FULL', 'the disk is full') : error;
        }),
      );
      this.#outcome = { kind: 'whole' };
    } catch (error) {
      this.#outcome = this.#hasFailed
        ? { kind: 'failed', error }
        : { kind: 'no-room', error, unstored: this.#unstored, rest: this.#incoming.fork() };
    }
    this.#wake();
    // Those who asked for the file have joined by the next turn.
    setImmediate(() => this.#leave());
    return this.#outcome;
  }

  async #fill(file: string, room: Room): Promise<{ meta: CachedFile; contentName: string }> {
    const { name, isDirectory, sha256: declared } = this.head;
    const growTo = async (bytes: number) => {
      if (await room.growTo(bytes, bytes !== this.#expectedBytes)) return bytes;
      const why = bytes === this.#expectedBytes ? 'it does not fit' : 'its size is not known yet, and it may not fit';
      throw new StrideError('NO_ROOM', `${why} within maxSizeMb and minFreeDiskMb`);
    };
    let roomBytes = await growTo(this.#expectedBytes ?? 0);
    const handle = (this.#file = await fs.promises.open(file, 'w+'));
    for (let chunk; (chunk = this.#unstored = await this.#failing(this.#incoming.read()));) {
      const end = this.#storedBytes + chunk.length;
      if (end > roomBytes) roomBytes = await growTo(end + Math.min(end, ROOM_STEP_BYTES));
      try {
        await writeAt(handle, chunk, this.#storedBytes);
      } catch {
        // Another program may have taken the room.
        await growTo(roomBytes);
        await writeAt(handle, chunk, this.#storedBytes);
      }
      room.writtenBytes = this.#storedBytes = end;
      this.#wake();
    }
    if (isDirectory && declared === undefined) await this.#failing(checkZip(file));
    const meta = { name, isDirectory, size: this.#storedBytes, sha256: this.#incoming.sha256 ?? '' };
    markChecked(meta, handle.fd);
    return { meta, contentName: `${meta.sha256} ${isDirectory} ${name}` };
  }

  /** An error in this is the download's. Any other is the disk's, and does not keep the readers from their file. */
  #failing<Value>(work: Promise<Value>): Promise<Value> {
    return work.catch((error: unknown) => {
      this.#hasFailed = true;
      throw error;
    });
  }

  #wake(): void {
    this.#changed.resolve();
    this.#changed = deferred();
  }
}

async function writeAt(file: FileHandle, bytes: Buffer, position: number): Promise<void> {
  for (let done = 0; done < bytes.length;)
    done += (await file.write(bytes, done, bytes.length - done, position + done)).bytesWritten;
}

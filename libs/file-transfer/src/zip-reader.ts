import { isUtf8 } from 'node:buffer';
import fs from 'node:fs';
import { crc32, inflateRawSync } from 'node:zlib';
import { describeError, errorCode, InputError } from '@stride/protocol';
import type { Entry, ZipFile } from 'yauzl';

export interface Member {
  name: string;
  size: number;
  /** The Unix file type and permissions, or 0. */
  mode: number;
  /** Hands over the content in chunks, and rejects at the end if its size or checksum is wrong. */
  read(write: (chunk: Buffer) => void): Promise<void>;
}

export interface ZipReader {
  count: number;
  members(): AsyncGenerator<Member>;
}

/** Up to this size an entry is read in one piece, which costs a fraction of a stream. */
const SMALL_BYTES = 2 ** 20;
const DEFLATE = 8;

/** Opens a zip for `use`. Every flaw of the archive comes out as `BAD_ARCHIVE`. */
export async function withZip(file: string, use: (reader: ZipReader) => Promise<void>): Promise<void> {
  const yauzl = (await import('yauzl')).default;
  const descriptor = fs.openSync(file, 'r');
  const bytesAt = (position: number, length: number) => {
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, fs.readSync(descriptor, bytes, 0, length, position));
  };

  // The library's own reader goes to the thread pool four times for each entry.
  class DirectReader extends yauzl.RandomAccessReader {
    override _readStreamForRange(start: number, end: number) {
      return fs.createReadStream(file, { start, end: end - 1 });
    }
    override read(
      buffer: Buffer,
      offset: number,
      length: number,
      position: number,
      done: (error: Error | null) => void,
    ) {
      const isWhole = bytesAt(position, length).copy(buffer, offset) === length;
      queueMicrotask(() => done(isWhole ? null : new Error('it ends too early')));
    }
  }

  async function* members(zip: ZipFile): AsyncGenerator<Member> {
    for await (const entry of zip.eachEntry()) {
      // Linux tools write UTF-8 names without setting the flag for it.
      const flags = entry.generalPurposeBitFlag | (isUtf8(entry.fileNameRaw) ? 0x800 : 0);
      const name = yauzl.getFileNameLowLevel(flags, entry.fileNameRaw, entry.extraFields, false);
      const read: Member['read'] = (write) =>
        readEntry(zip, entry, write).catch((cause: unknown) => {
          if (isDiskError(cause)) throw cause;
          const message = `The archive entry '${name}' is damaged: ${describeError(cause)}.`;
          throw new InputError('BAD_ARCHIVE', message, { cause });
        });
      yield { name, size: entry.uncompressedSize, mode: entry.externalFileAttributes >>> 16, read };
    }
    // The count of entries has no checksum, and one that is too low would silently drop files.
    const next = bytesAt(Number(zip.readEntryCursor), 4).toString('latin1');
    if (next === 'PK\x01\x02') throw new Error('it has more entries than it declares');
  }

  async function readEntry(zip: ZipFile, entry: Entry, write: (chunk: Buffer) => void): Promise<void> {
    // No checksum covers a name, but it is stored twice.
    const { fileName, fileDataStart } = await zip.readLocalFileHeaderPromise(entry);
    if (!fileName.equals(entry.fileNameRaw)) throw new Error('it has two different names');
    const { compressedSize, uncompressedSize } = entry;
    let chunks: AsyncIterable<Buffer> | Buffer[];
    if (Math.max(compressedSize, uncompressedSize) > SMALL_BYTES || !entry.canDecodeFileData()) {
      chunks = await zip.openReadStreamPromise(entry);
    } else {
      const packed = bytesAt(fileDataStart, compressedSize);
      chunks = [
        entry.compressionMethod === DEFLATE
          ? inflateRawSync(packed, {
              maxOutputLength: uncompressedSize + 1,
              chunkSize: Math.max(64, uncompressedSize + 1),
            })
          : packed,
      ];
    }
    let [checksum, size] = [0, 0];
    for await (const chunk of chunks) {
      if (chunk.length > 0) checksum = crc32(chunk, checksum);
      size += chunk.length;
      write(chunk);
    }
    if (checksum !== entry.crc32 || size !== uncompressedSize) throw new Error('its checksum is wrong');
  }

  let zip: ZipFile | undefined;
  try {
    const options = { decodeStrings: false, autoClose: false };
    const opened = (zip = await yauzl.fromRandomAccessReaderPromise(
      new DirectReader(),
      fs.fstatSync(descriptor).size,
      options,
    ));
    await use({ count: opened.entryCount, members: () => members(opened) });
  } catch (cause) {
    if (cause instanceof InputError || isDiskError(cause)) throw cause;
    const message = zip
      ? `The archive is damaged: ${describeError(cause)}.`
      : 'The file is not a zip archive, or is cut short.';
    throw new InputError('BAD_ARCHIVE', message, { cause });
  } finally {
    fs.closeSync(descriptor);
  }
}

/** A system error, except those that entries with clashing names cause. */
function isDiskError(error: unknown): boolean {
  return /^E(?!RR_|EXIST|ISDIR|NOTDIR)/.test(errorCode(error) ?? '');
}

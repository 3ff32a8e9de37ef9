import { promisify } from 'node:util';
import { constants, crc32, deflateRaw, deflateRawSync } from 'node:zlib';
import { timeSlicer } from '@stride/system';
import type { ZipInputFile } from 'fflate';

export interface NewMember {
  /** That of a folder ends in `/`. */
  name: string;
  /** The Unix file type and permissions. */
  mode: number;
  content: Buffer | (() => Promise<AsyncIterable<Buffer>>);
}

/** Up to this size, deflating costs less than handing the bytes to another thread. */
export const PIECE_BYTES = 2 ** 20;
/** Zip times are local, so this is the same in every time zone. */
const FIXED_TIME = new Date(2000, 0, 1);
const [DEFLATED, UNIX] = [8, 3];
const deflate = promisify(deflateRaw);

/** The bytes of an archive. fflate lays it out, and zlib, which is much faster, deflates. */
export async function* zipBytes(members: Iterable<NewMember>): AsyncGenerator<Buffer> {
  const { Zip } = await import('fflate');
  const made: Uint8Array[] = [];
  let madeBytes = 0;
  const zip = new Zip((error, bytes) => {
    if (error) throw error;
    made.push(bytes);
    madeBytes += bytes.length;
  });
  const take = () => {
    madeBytes = 0;
    return Buffer.concat(made.splice(0));
  };
  const breathe = timeSlicer();
  for (const { name, mode, content } of members) {
    const entry: ZipInputFile = {
      filename: name,
      size: 0,
      crc: 0,
      compression: DEFLATED,
      mtime: FIXED_TIME,
      os: UNIX,
      attrs: mode * 0x1_0000,
    };
    const write = (plain: Buffer, packed: Buffer<ArrayBuffer>, isLast: boolean) => {
      if (plain.length > 0) entry.crc = crc32(plain, entry.crc);
      entry.size += plain.length;
      entry.ondata?.(null, packed, isLast);
    };
    zip.add(entry);
    // Pieces that each end in a flush make one stream, which an empty last one closes.
    for await (const piece of Buffer.isBuffer(content) ? [] : await content()) {
      write(piece, await deflate(piece, { ...optionsFor(piece), finishFlush: constants.Z_SYNC_FLUSH }), false);
      yield take();
    }
    const last = Buffer.isBuffer(content) ? content : Buffer.alloc(0);
    write(last, deflateRawSync(last, optionsFor(last)), true);
    if (madeBytes >= PIECE_BYTES) yield take();
    await breathe();
  }
  zip.end();
  yield take();
}

function optionsFor({ length }: Buffer): { level: number; chunkSize: number } {
  return { level: 1, chunkSize: length + 1024 };
}

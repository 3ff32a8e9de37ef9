// yazl takes four trips to the thread pool for each file, and time by the square of their number. The libraries that
// accept bytes which are deflated already write no ZIP64.
import { promisify } from 'node:util';
import { constants, crc32, deflateRaw, deflateRawSync } from 'node:zlib';
import { timeSlicer } from '@stride/system';

export interface NewMember {
  /** That of a folder ends in `/`. */
  name: string;
  /** The Unix file type and permissions. */
  mode: number;
  content: Buffer | (() => Promise<AsyncIterable<Buffer>>);
}

interface Written {
  name: Buffer;
  mode: number;
  offset: number;
  flags: number;
  method: number;
  crc: number;
  size: number;
  packedSize: number;
}

const [STORED, DEFLATED] = [0, 8];
const [SIZES_FOLLOW, UTF8_NAME] = [0x8, 0x800];
/** 1 January 2000, so that equal content gives equal bytes. */
const DOS_TIME = 0x2821_0000;
const [UNIX, ZIP64_VERSION, PLAIN_VERSION] = [0x300, 45, 20];
/** A field that holds this sends its reader to the ZIP64 record. */
const [FULL_16, FULL_32] = [0xffff, 0xffff_ffff];
const FAST = { level: 1 };
export const PIECE_BYTES = 2 ** 20;
const deflate = promisify(deflateRaw);

/** The bytes of an archive. */
export async function* zipBytes(members: Iterable<NewMember>): AsyncGenerator<Buffer> {
  let [pieces, length]: [Buffer[], number] = [[], 0];
  const breathe = timeSlicer();
  for await (const piece of zipPieces(members)) {
    pieces.push(piece);
    if ((length += piece.length) >= PIECE_BYTES) {
      yield Buffer.concat(pieces);
      [pieces, length] = [[], 0];
    }
    await breathe();
  }
  yield Buffer.concat(pieces);
}

async function* zipPieces(members: Iterable<NewMember>): AsyncGenerator<Buffer> {
  const all: Written[] = [];
  let offset = 0;
  for (const member of members) {
    const name = Buffer.from(member.name);
    const entry = {
      name,
      mode: member.mode,
      offset,
      flags: UTF8_NAME,
      method: DEFLATED,
      crc: 0,
      size: 0,
      packedSize: 0,
    };
    all.push(entry);
    if (Buffer.isBuffer(member.content)) {
      const whole = smallEntry(entry, member.content);
      offset += whole.length;
      yield whole;
      continue;
    }
    for await (const piece of largeEntry(entry, await member.content())) {
      offset += piece.length;
      yield piece;
    }
  }
  let directoryBytes = 0;
  for (const entry of all) {
    const record = directoryRecord(entry);
    directoryBytes += record.length;
    yield record;
  }
  yield endRecords(all.length, directoryBytes, offset);
}

function smallEntry(entry: Written, bytes: Buffer): Buffer {
  const deflated = bytes.length > 0 ? deflateRawSync(bytes, { ...FAST, chunkSize: bytes.length + 64 }) : bytes;
  const [method, packed] = deflated.length < bytes.length ? [DEFLATED, deflated] : [STORED, bytes];
  Object.assign(entry, { method, crc: bytes.length && crc32(bytes), size: bytes.length, packedSize: packed.length });
  return Buffer.concat([localHeader(entry), packed]);
}

async function* largeEntry(entry: Written, chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  entry.flags |= SIZES_FOLLOW;
  yield localHeader(entry);
  // Pieces that each end in a flush make one stream, which an empty last block closes.
  for await (const bytes of chunks) {
    const packed = await deflate(bytes, { ...FAST, chunkSize: bytes.length + 1024, finishFlush: constants.Z_SYNC_FLUSH });
    entry.crc = crc32(bytes, entry.crc);
    entry.size += bytes.length;
    entry.packedSize += packed.length;
    yield packed;
  }
  const lastBlock = deflateRawSync('');
  entry.packedSize += lastBlock.length;
  const width = Math.max(entry.size, entry.packedSize) >= FULL_32 ? 8 : 4;
  yield lastBlock;
  yield fields([4, 0x0807_4b50], [4, entry.crc], [width, entry.packedSize], [width, entry.size]);
}

function localHeader({ name, flags, method, crc, size, packedSize }: Written): Buffer {
  const start = fields([4, 0x0403_4b50], [2, PLAIN_VERSION], [2, flags], [2, method], [4, DOS_TIME], [4, crc]);
  return Buffer.concat([start, fields([4, packedSize], [4, size], [2, name.length], [2, 0]), name]);
}

function directoryRecord({ name, mode, offset, flags, method, crc, size, packedSize }: Written): Buffer {
  const isWide = Math.max(size, packedSize, offset) >= FULL_32;
  const narrow = (value: number): Field => [4, isWide ? FULL_32 : value];
  const extra = isWide ? fields([2, 1], [2, 24], [8, size], [8, packedSize], [8, offset]) : fields();
  const version = isWide ? ZIP64_VERSION : PLAIN_VERSION;
  return Buffer.concat([
    fields([4, 0x0201_4b50], [2, UNIX | version], [2, version], [2, flags], [2, method], [4, DOS_TIME], [4, crc]),
    fields(narrow(packedSize), narrow(size), [2, name.length], [2, extra.length], [6, 0], [4, mode * 0x1_0000]),
    fields(narrow(offset)),
    name,
    extra,
  ]);
}

function endRecords(count: number, bytes: number, offset: number): Buffer {
  const isWide = count >= FULL_16 || Math.max(bytes, offset) >= FULL_32;
  const wide = [
    fields([4, 0x0606_4b50], [8, 44], [2, UNIX | ZIP64_VERSION], [2, ZIP64_VERSION], [8, 0]),
    fields([8, count], [8, count], [8, bytes], [8, offset]),
    fields([4, 0x0706_4b50], [4, 0], [8, offset + bytes], [4, 1]),
  ];
  const entries: Field = [2, Math.min(count, FULL_16)];
  const place = fields([4, Math.min(bytes, FULL_32)], [4, Math.min(offset, FULL_32)], [2, 0]);
  return Buffer.concat([...(isWide ? wide : []), fields([4, 0x0605_4b50], [4, 0], entries, entries), place]);
}

type Field = [bytes: number, value: number];

function fields(...list: Field[]): Buffer {
  const buffer = Buffer.allocUnsafe(list.reduce((sum, [bytes]) => sum + bytes, 0)).fill(0);
  list.reduce((at, [bytes, value]) => (buffer.writeUIntLE(value, at, Math.min(bytes, 6)), at + bytes), 0);
  return buffer;
}

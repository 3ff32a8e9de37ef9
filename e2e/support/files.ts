import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { crc32, deflateRawSync } from 'node:zlib';

export function makeTemporaryDirectory() {
  return fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'stride-test-')));
}

/** Writes files given by path. An object is written as JSON, which is also YAML. */
export function writeFiles(root, files) {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
    fs.writeFileSync(path.join(root, name), toBytes(content));
  }
  return root;
}

export function toBytes(content) {
  return Buffer.isBuffer(content)
    ? content
    : Buffer.from(typeof content === 'string' ? content : JSON.stringify(content, null, 2));
}

/** Every file below a directory whose path matches. */
export function findFiles(root, pattern) {
  if (!fs.existsSync(root)) return [];
  try {
    return fs.readdirSync(root, { withFileTypes: true }).flatMap((entry) => {
      const file = path.join(root, entry.name);
      return [...(pattern.test(file) ? [file] : []), ...(entry.isDirectory() ? findFiles(file, pattern) : [])];
    });
  } catch (error) {
    // The product may be removing it just now.
    if (error.code === 'ENOENT') return [];
    throw error;
  }
}

export function linesOf(file) {
  return fs.existsSync(file) ? fs.readFileSync(file, 'utf8').split('\n').filter(Boolean) : [];
}

/**
 * Writes a zip by hand, since a library would refuse the malformed ones that tests need.
 * `options[name]` may set an entry's `mode`, its `flags` and whether it is `stored`.
 */
export function zip(files, options = {}) {
  const [bodies, directory] = [[], []];
  let offset = 0;
  for (const [name, content] of Object.entries(files)) {
    const { mode = 0o100644, flags = 0x800, stored = false } = options[name] ?? {};
    const [nameBytes, data] = [Buffer.from(name), toBytes(content)];
    const packed = stored ? data : deflateRawSync(data);
    const common = fields(
      [2, 20],
      [2, flags],
      [2, stored ? 0 : 8],
      [4, 0x210000],
      [4, crc32(data)],
      [4, packed.length],
      [4, data.length],
      [2, nameBytes.length],
      [2, 0],
    );
    const body = Buffer.concat([fields([4, 0x04034b50]), common, nameBytes, packed]);
    directory.push(
      fields([4, 0x02014b50], [2, 0x314]),
      common,
      fields([6, 0], [4, mode * 0x10000], [4, offset]),
      nameBytes,
    );
    bodies.push(body);
    offset += body.length;
  }
  const listing = Buffer.concat(directory);
  const end = fields(
    [4, 0x06054b50],
    [4, 0],
    [2, bodies.length],
    [2, bodies.length],
    [4, listing.length],
    [4, offset],
    [2, 0],
  );
  return Buffer.concat([...bodies, listing, end]);
}

function fields(...list) {
  return Buffer.concat(
    list.map(([size, value]) => {
      const bytes = Buffer.alloc(size);
      bytes.writeUIntLE(value, 0, size);
      return bytes;
    }),
  );
}

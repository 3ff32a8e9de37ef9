import fs from 'node:fs';

const USUAL_MIN_FREE_BYTES = 512 * 2 ** 20;

/**
 * The free space of a folder's volume, and how much of it a cache may take. Without a setting it leaves 512 MB, or a
 * tenth of a volume so small that it could otherwise hold next to nothing.
 */
export function diskSpace(folder: string, minFreeBytes: number | undefined): { freeBytes: number; spareBytes: number } {
  fs.mkdirSync(folder, { recursive: true });
  const { bavail, blocks, bsize } = fs.statfsSync(folder);
  const freeBytes = bavail * bsize;
  return { freeBytes, spareBytes: freeBytes - (minFreeBytes ?? Math.min(USUAL_MIN_FREE_BYTES, (blocks * bsize) / 10)) };
}

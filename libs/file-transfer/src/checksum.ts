import { StrideError } from '@stride/protocol';

/** RFC 9530's field for the checksum of a whole file. It is a trailer when a file is passed on as it arrives. */
export const CHECKSUM_FIELD = 'repr-digest';

export function formatChecksum(sha256: string): string {
  return `sha-256=:${Buffer.from(sha256, 'hex').toString('base64')}:`;
}

export function parseChecksum(field: unknown): string | undefined {
  const base64 = typeof field === 'string' ? /sha-256=:([\w+/=]+):/.exec(field)?.[1] : undefined;
  return base64 && Buffer.from(base64, 'base64').toString('hex');
}

export function wrongChecksum(): StrideError {
  return new StrideError('BAD_CHECKSUM', 'its checksum is wrong');
}

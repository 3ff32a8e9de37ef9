/** Worst first. */
export const STATUSES = ['TECHNICAL_ERROR', 'FAILED', 'INTERRUPTED', 'PASSED', 'SKIPPED', 'NORUN'] as const;
export type Status = (typeof STATUSES)[number];

export function worst(a: Status | undefined, b: Status): Status {
  return a !== undefined && a !== b && STATUSES.indexOf(a) < STATUSES.indexOf(b) ? a : b;
}

export function isFailure(status: Status): boolean {
  return status === 'FAILED' || status === 'TECHNICAL_ERROR';
}

import { technicalError } from '@stride/protocol';
import type { KeywordError } from '@stride/protocol';

type Findings = (string | undefined | false)[];

/** `faults` mean that the test could not run as written, and `failures` that what it tests is wrong. */
export function verdictOf(faults: Findings, failures: Findings): KeywordError | undefined {
  const message = [...faults, ...failures].filter(Boolean).join('\n');
  if (!message) return undefined;
  return { ...technicalError(message), type: faults.some(Boolean) ? 'TECHNICAL' : 'BUSINESS' };
}

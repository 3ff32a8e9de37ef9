export interface ErrorDetails {
  /** What the user can do about it. */
  hint?: string;
  cause?: unknown;
}

/** An expected failure: the code is for programs, the message and hint for people. */
export class StrideError extends Error {
  readonly code: string;
  readonly hint: string | undefined;

  constructor(code: string, message: string, { hint, cause }: ErrorDetails = {}) {
    super(message, cause === undefined ? {} : { cause });
    this.code = code;
    this.hint = hint;
  }
}

/** The user's own input is at fault. A command exits with 2, a server answers 400. */
export class InputError extends StrideError {}

/** The message of anything thrown, with its hint. */
export function describeError(error: unknown): string {
  if (error instanceof StrideError && error.hint) return `${error.message} ${error.hint}`;
  // A connection refused on every address of a host is an AggregateError with no message.
  if (error instanceof AggregateError && !error.message) return error.errors.map(describeError).join(', ');
  if (!(error instanceof Error)) return String(error);
  const isUntrusted = !(error instanceof StrideError) && UNTRUSTED.test(errorCode(error) ?? '');
  return isUntrusted
    ? `${error.message}; to trust its issuer, name that certificate in NODE_EXTRA_CA_CERTS`
    : error.message;
}

const UNTRUSTED = /SELF_SIGNED_CERT|UNABLE_TO_(VERIFY_LEAF_SIGNATURE|GET_ISSUER_CERT)/;

/** The `code` of a Stride or system error. */
export function errorCode(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

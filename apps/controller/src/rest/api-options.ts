import { timingSafeEqual } from 'node:crypto';
import { describeError, errorCode, InputError, StrideError } from '@stride/protocol';
import type { Logger, Reply, Request } from '@stride/service';
import { sha256 } from '@stride/system';

export interface ApiOptions {
  config: { open: boolean };
  onRequest: (request: Request, reply: Reply, done: (error?: Error) => void) => void;
  errorHandler: (error: Error, request: Request, reply: Reply) => void;
}

const STATUSES: Record<string, number> = {
  NO_PLAN_SELECTED: 400,
  UNAUTHORIZED: 401,
  NOT_FOUND: 404,
  STOPPING: 503,
  DATA_DIRECTORY_LOST: 503,
  REDIS_UNAVAILABLE: 503,
};

/** What every `/rest` route has: an API key in place of the grid's token, and errors in the form of Step's API. */
export function apiOptions(apiKeys: readonly string[], logger: Logger): ApiOptions {
  const digests = apiKeys.map((key) => Buffer.from(sha256(`Bearer ${key}`)));
  return {
    config: { open: true },
    onRequest({ headers }, _reply, done) {
      const given = Buffer.from(sha256(headers.authorization ?? ''));
      if (digests.length === 0 || digests.some((digest) => timingSafeEqual(digest, given))) return done();
      done(
        new StrideError('UNAUTHORIZED', 'The API key is missing or wrong.', {
          hint: "Give one of the controller's apiKeys with --token.",
        }),
      );
    },
    errorHandler(error, _request, reply) {
      const code = errorCode(error) ?? 'INTERNAL_ERROR';
      const isCallersFault = error instanceof InputError || code.startsWith('FST_');
      if (!isCallersFault && !(error instanceof StrideError)) logger.error({ err: error }, 'A request failed.');
      void reply
        .code(STATUSES[code] ?? (isCallersFault ? 400 : 500))
        .send({ errorName: code, errorMessage: describeError(error) });
    },
  };
}

export function notFound(what: string, id: string): StrideError {
  return new StrideError('NOT_FOUND', `There is no ${what} ${id}.`);
}

export function notEnded(id: string): InputError {
  return new InputError('NOT_ENDED', `The execution ${id} has not ended.`, { hint: 'Ask again when it has.' });
}

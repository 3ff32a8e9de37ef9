import * as z from 'zod';
import { isObject, MEASURE_STATUSES, technicalError } from './keyword-output.ts';
import type { JsonObject, KeywordOutput } from './keyword-output.ts';

export const DEFAULT_CALL_TIMEOUT_MS = 180_000;

export interface FileVersion {
  fileId: string;
  version: string;
}

// Users' data is checked to be an object and otherwise passed on untouched.
const anyObject = z.custom<JsonObject>(isObject, 'expected an object');

/** The body of `POST /token/{id}/process`, as far as a Node.js agent reads it. */
export const callRequest = z.object({
  callTimeout: z.number().nullish(),
  payload: z.object({
    function: z.string(),
    functionCallTimeout: z.number().nullish(),
    payload: z.unknown().optional(),
    properties: anyObject.nullish(),
  }),
});
export type CallRequest = z.infer<typeof callRequest>;

/** Java writes absent values as null. */
const optional = <Schema extends z.ZodType>(schema: Schema) => schema.nullish().transform((v) => v ?? undefined);

const attachment = z.object({
  name: z.string().catch('attachment'),
  hexContent: z.string(),
  mimeType: optional(z.string()),
  description: optional(z.string()),
});

const keywordOutput = z.object({
  payload: optional(anyObject),
  error: optional(
    z.object({
      msg: z.string().catch('The keyword failed without a message.'),
      type: z.enum(['TECHNICAL', 'BUSINESS']).catch('TECHNICAL'),
    }),
  ),
  attachments: z.array(attachment).nullish(),
  measures: optional(
    z.array(
      z.object({
        name: z.string(),
        duration: z.number(),
        status: z.enum(MEASURE_STATUSES).catch('PASSED'),
        begin: optional(z.number()),
        data: optional(anyObject),
      }),
    ),
  ),
});

/** Only Step's Java agent and proxies answer with these. The details come as attachments. */
const AGENT_ERRORS = new Map([
  ['TIMEOUT_REQUEST_INTERRUPTED', 'The keyword did not end within its callTimeout, and was interrupted'],
  ['TIMEOUT_REQUEST_NOT_INTERRUPTED', 'The keyword did not end within its callTimeout, and still runs on the agent'],
  ['TOKEN_NOT_FOUND', 'The agent does not know the token, so it may have been restarted'],
  ['CONTEXT_BUILDER', "The agent could not load the keyword's classes"],
  ['CONTEXT_BUILDER_FILE_PROVIDER_CALL_ERROR', 'The agent could not download a file of the keyword'],
  ['CONTEXT_BUILDER_FILE_PROVIDER_CALL_TIMEOUT', "A download took longer than the agent's gridReadTimeout"],
  ['UNEXPECTED', 'The call failed outside the keyword'],
]);

function describeAgentError(code: string, attachments: z.output<typeof attachment>[]): string {
  const meaning = AGENT_ERRORS.get(code);
  if (!meaning) return `The agent reported ${code}.`;
  const trace = attachments.find(({ name }) => name === 'exception.log')?.hexContent ?? '';
  const lines = Buffer.from(trace, 'base64').toString().split(/\r?\n/);
  // The innermost cause of a Java stack trace says the most.
  const cause = lines.findLast((line) => line.startsWith('Caused by: '))?.replace('Caused by: ', '') ?? lines[0];
  const isMismatch = /(NoSuchMethod|NoClassDefFound|ClassNotFound)\w+: .*\bstep[./]grid\b/.test(
    cause?.slice(0, 1_000) ?? '',
  );
  const hint = isMismatch ? '. The agent and stepHome must be of one Step version.' : '';
  return `${meaning} (${code})${cause ? `: ${cause.slice(0, 1_000)}` : '.'}${hint}`;
}

/** An agent's answer to a call, read as one keyword output. */
export const callReply = z
  .object({
    payload: keywordOutput.nullish(),
    attachments: z.array(attachment).nullish(),
    agentError: z.object({ errorCode: z.string() }).nullish(),
  })
  .transform(({ payload: output, attachments, agentError }): KeywordOutput => {
    if (output && !agentError) {
      return { ...output, attachments: [...(output.attachments ?? []), ...(attachments ?? [])] };
    }
    const error = technicalError(describeAgentError(agentError?.errorCode ?? 'no result', attachments ?? []));
    return { error, attachments: attachments ?? [] };
  });

/** The body of the 503 with which a draining agent turns down new work. */
export const DRAINING = 'The agent is draining, and takes no new work.';

/** The version of Step whose REST API we speak. Its CLI refuses another major or minor. */
export const STEP_VERSION = { major: 3, minor: 31, revision: 0 };

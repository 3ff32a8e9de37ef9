import * as z from 'zod';

const criterion = z.object({ selectionPattern: z.string(), must: z.boolean().default(false) });

/** Step's Node agent forwards YAML values as they are, so numbers and booleans arrive too. */
const attribute = z.union([z.string(), z.number(), z.boolean()]).transform(String);

const id = z.string().regex(/^[^\p{Cc}\p{Cs}]{1,200}$/u, 'expected 1 to 200 printable characters');

/** The body of `POST /grid/register`, which is also the heartbeat. */
export const registration = z.object({
  agentRef: z.object({
    agentId: id,
    agentUrl: z.url(),
    agentType: z.string().nullish(),
    localAgentUrl: z.string().nullish(),
  }),
  tokens: z.array(
    z.object({
      id,
      agentid: z.string(),
      attributes: z.record(z.string(), attribute).nullish(),
      selectionPatterns: z.record(z.string(), criterion).nullish(),
    }),
  ),
});

/** The body of `POST /grid/token/select`. A timeout of 0 means no limit. */
export const selection = z.object({
  attributes: z.record(z.string(), attribute).nullish(),
  interests: z.record(z.string(), criterion).nullish(),
  matchTimeout: z.number().min(0).nullish(),
  noMatchTimeout: z.number().min(0).nullish(),
  tokenOwner: z.unknown().optional(),
});

export type Registration = z.infer<typeof registration>;
export type AgentRef = Registration['agentRef'];
export type Attributes = Record<string, string>;
export type Criteria = Record<string, z.infer<typeof criterion>>;

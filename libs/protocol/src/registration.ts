import * as z from 'zod';

const criterion = z.object({ selectionPattern: z.string(), must: z.boolean().default(false) });

/** Step's Node agent forwards YAML values as they are, so numbers and booleans arrive too. */
const attribute = z.union([z.string(), z.number(), z.boolean()]).transform(String);

/** The body of `POST /grid/register`, which is also the heartbeat. */
export const registration = z.object({
  agentRef: z.object({ agentId: z.string().min(1), agentUrl: z.url(), agentType: z.string().nullish() }),
  tokens: z.array(
    z.object({
      id: z.string().min(1),
      agentid: z.string(),
      attributes: z.record(z.string(), attribute).nullish(),
      selectionPatterns: z.record(z.string(), criterion).nullish(),
    }),
  ),
});

export type Registration = z.infer<typeof registration>;
export type AgentRef = Registration['agentRef'];
export type Attributes = Record<string, string>;
export type Criteria = Record<string, z.infer<typeof criterion>>;

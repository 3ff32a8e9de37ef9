import * as z from 'zod';

/** Ours. On a heartbeat, it has the cache use of the agent, to which each proxy on the way adds its own. */
export const CACHE_USE_HEADER = 'stride-cache-use';

const cacheUses = z.array(
  z.object({
    /** Absent for the agent's own. */
    proxy: z.string().optional(),
    bytes: z.number(),
    entries: z.number(),
    freeBytes: z.number(),
    maxBytes: z.number(),
  }),
);

export type CacheUse = z.infer<typeof cacheUses>[number];

export function formatCacheUse(uses: CacheUse[]): Record<string, string> {
  return { [CACHE_USE_HEADER]: encodeURIComponent(JSON.stringify(uses)) };
}

/** It is only ever shown, so one that cannot be read counts as none. */
export function parseCacheUse(header: unknown): CacheUse[] {
  try {
    return typeof header === 'string' ? cacheUses.parse(JSON.parse(decodeURIComponent(header))) : [];
  } catch {
    return [];
  }
}

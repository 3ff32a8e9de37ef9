export * from './matching.ts';
export * from './memory-store.ts';
export { asksForIds, groupOfToken } from './own-ids.ts';
export * from './token-pool.ts';
export * from './token-store.ts';
export type { SelectRequest, WaitingGroup } from './waiting-room.ts';

/** Loaded on demand, since ioredis is slow to load and local runs have no use for it. */
export const loadRedisStore = async () => (await import('./redis-store.ts')).RedisTokenStore;

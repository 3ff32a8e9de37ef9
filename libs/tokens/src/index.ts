export * from './matching.ts';
export * from './memory-store.ts';
export * from './token-pool.ts';
export type * from './token-store.ts';

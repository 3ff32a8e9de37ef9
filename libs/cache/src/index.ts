export type * from './cache-types.ts';
export * from './disk-cache.ts';
export { totalBytes } from './eviction.ts';
export * from './inspect.ts';
export { SharedFiles } from './shared-files.ts';
export type { SharedFile } from './shared-files.ts';

export * from './disk-cache.ts';
export * from './shared-files.ts';

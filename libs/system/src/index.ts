export * from './bounded-text.ts';
export * from './directory-lock.ts';
export * from './file-tree.ts';
export * from './process-tree.ts';
export * from './reaper.ts';
export * from './stop-signal.ts';
export * from './time.ts';
export * from './tree-guard.ts';

export * from './ignore-file.ts';
export * from './load-package.ts';
export type { Keyword, NodeKeyword } from './keywords.ts';
export * from './plan.ts';
export * from './select-plans.ts';

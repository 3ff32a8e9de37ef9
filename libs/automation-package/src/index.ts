export * from './ignore-file.ts';
export * from './load-package.ts';
export type { Keyword, NodeKeyword } from './keywords.ts';
export * from './open-package.ts';
export * from './plan.ts';
export type { Schedule } from './schedules.ts';
export * from './select-plans.ts';
export * from './wrap-into-test-set.ts';

export type * from './events.ts';
export * from './file-name.ts';
export type * from './keyword-caller.ts';
export * from './run-plan.ts';
export * from './status.ts';

export type * from './plan-report.ts';
export * from './plan-summary.ts';
export * from './terminal/format.ts';
export * from './terminal/terminal-reporter.ts';
export * from './terminal/terminal.ts';

export * from './plan-summary.ts';
export * from './terminal/terminal-reporter.ts';
export * from './terminal/terminal.ts';

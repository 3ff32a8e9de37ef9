export * from './browser.ts';
export { newStamp } from './files/report-file.ts';
export { writtenPaths } from './files/written.ts';
export type { Making, ReportFile, ReportType } from './files/report-file.ts';
export * from './summary/plan-summary.ts';
export { reportOfError } from './summary/report-of-error.ts';
export { attachmentFile } from './summary/sampler.ts';
export type { AggregatedView } from './files/aggregated-view.ts';
export * from './terminal/terminal-reporter.ts';
export * from './terminal/terminal.ts';

/** Loaded on demand, since most runs write no report. */
export const loadReportFiles = () => import('./files/index.ts');

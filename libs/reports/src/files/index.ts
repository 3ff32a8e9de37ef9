export * from './aggregated-view.ts';
export * from './aggregated.ts';
export * from './html.ts';
export * from './json.ts';
export * from './junit.ts';
export * from './report-file.ts';
export * from './written.ts';

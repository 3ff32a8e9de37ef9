export type { GridExecution } from './execution.ts';
export type { Provisioning } from './provisioning.ts';
export * from './grid.ts';
export * from './served-files.ts';
export { serveFile } from './routes.ts';

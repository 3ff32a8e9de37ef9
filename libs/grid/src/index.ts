export type { GridExecution, Provisioning } from './execution.ts';
export * from './grid.ts';
export * from './served-files.ts';
export { serveFile } from './routes.ts';

export type { GridExecution, Provisioning } from './execution.ts';
export * from './file-ids.ts';
export * from './grid.ts';
export * from './served-files.ts';
export { sendFile } from './routes.ts';

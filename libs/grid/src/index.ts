export * from './grid.ts';
export type { GridExecution, Provisioning } from './execution.ts';

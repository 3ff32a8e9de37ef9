export type * from './api.ts';
export * from './host/reply.ts';
export * from './host/worker-process.ts';
export { FAILURE_LISTENERS_MS } from './messages.ts';
export type { CallMessage, WorkerSetup } from './messages.ts';

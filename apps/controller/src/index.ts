export { runControllerCommand } from './command.ts';
export type { AgentStatus, GridStatus } from './rest/grid-admin-routes.ts';
export type { ExecutionProgress } from './rest/execution-routes.ts';

export { runControllerCommand } from './command.ts';
export { checkSchedules } from './schedules/cron.ts';
export type { AgentStatus, GridStatus } from './rest/grid-admin-routes.ts';
export type { ExecutionProgress } from './rest/execution-routes.ts';

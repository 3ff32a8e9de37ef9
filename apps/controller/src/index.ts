export { runControllerCommand } from './command.ts';
export { checkSchedules } from './schedules/cron.ts';
export type { AgentStatus, GridStatus } from './grid-status.ts';
export type { ExecutionProgress } from './rest/execution-routes.ts';

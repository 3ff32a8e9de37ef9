export { runAgentCommand } from './command.ts';
export type { AgentConfiguration } from './settings.ts';

export { runProxyCommand } from './command.ts';

import { runAlone } from '@stride/service';
import { runAgentCommand } from './command.ts';

await runAlone(runAgentCommand);

import { runAlone } from '@stride/service';
import { runControllerCommand } from './command.ts';

await runAlone(runControllerCommand);

import { runAlone } from '@stride/service';
import { runProxyCommand } from './command.ts';

await runAlone(runProxyCommand);

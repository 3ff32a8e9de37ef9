import { killMarked } from './marked-processes.ts';

const [marker] = process.argv.slice(2);
if (marker) void killMarked(marker);

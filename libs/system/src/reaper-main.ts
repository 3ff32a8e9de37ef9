import { killMarked } from './process-tree.ts';

const [marker] = process.argv.slice(2);
if (marker) killMarked(marker);

// The entry of the agent of a local run.
import { loadBundle } from '@stride/system';
import type * as Supervised from './supervised.ts';

const { exports: bundle, storeBytecode } = loadBundle<typeof Supervised>('local-agent-main');
void bundle.runSupervised(storeBytecode);

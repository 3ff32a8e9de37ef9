#!/usr/bin/env node
// The `stride` command. A local run waits longest for its agent, so that is started before the rest is even read.
import { loadBundle } from '@stride/system';
import { startOwnAgentProcess } from './local/agent-process.ts';
import type * as Main from './main.ts';

const args = process.argv.slice(2);
const earlyAgent = args.includes('--local') ? startOwnAgentProcess() : undefined;
const { exports: bundle, storeBytecode } = loadBundle<typeof Main>('stride-main');
void bundle.main(args, { earlyAgent, storeBytecode });

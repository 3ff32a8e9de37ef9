import { defineConfig } from 'vitest/config';

// With --mode=agent, only the agent's image is built again, and only what an agent can break is run.
export default defineConfig(({ mode }) => ({
  test: {
    include: ['e2e/contract/*.test.ts', `e2e/containers/${mode === 'agent' ? 'grid' : '*'}.test.ts`],
    globalSetup: 'e2e/containers/build-images.ts',
    env: { STRIDE_AGENT_IMAGE: process.env.STRIDE_AGENT_IMAGE ?? 'stride-test/agent' },
    provide: { buildsOnlyAgent: mode === 'agent' },
    testTimeout: 120_000,
    hookTimeout: 600_000,
    maxWorkers: 2,
    expect: { poll: { timeout: 40_000, interval: 100 } },
  },
}));

import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Most tests wait for other processes for much of their time.
    maxWorkers: 3,
    expect: { poll: { timeout: 15_000, interval: 20 } },
  },
});

import type { CacheOptions } from '@stride/cache';
import { amount, flag, text, wholeNumber } from '@stride/config';
import * as z from 'zod';
import { LOG_LEVELS } from './logger.ts';
import type { Logger } from './logger.ts';

/** The keys that every service has. */
export const SERVICE_SETTINGS = {
  bindAddress: text.optional(),
  gracefulShutdownTimeout: wholeNumber(0).default(30_000),
  gridSecurity: z
    .strictObject({ jwtSecretKey: text.optional(), allowUnauthenticated: flag.default(false) })
    .prefault({}),
  ssl: flag.default(false),
  keyStorePath: text.optional(),
  keyStorePassword: text.optional(),
  keyManagerPassword: text.optional(),
  privateKeyPath: text.optional(),
  exposeMetrics: flag.default(false),
  logging: z
    .strictObject({
      level: text
        .transform((level) => level.toLowerCase())
        .pipe(z.enum(LOG_LEVELS))
        .default('info'),
      format: z.enum(['text', 'json']).default('text'),
      file: text.optional(),
    })
    .prefault({}),
};

/** The keys of an agent or proxy for its requests to the grid. */
export const GRID_CLIENT_SETTINGS = {
  gridConnectTimeout: wholeNumber(0).default(3_000),
  gridReadTimeout: wholeNumber(0).default(3_000),
  gridMaxRetries: wholeNumber(0).default(3),
  gridRetryDelayMs: wholeNumber(0).default(1_000),
};

/** The arguments of a `refine` that goes with those keys. */
export const needsKeyStore: [
  (settings: { ssl: boolean; keyStorePath?: string | undefined }) => unknown,
  { path: string[]; error: string },
] = [({ ssl, keyStorePath }) => !ssl || keyStorePath, { path: ['ssl'], error: 'needs a keyStorePath' }];

export const CLEANUP_SETTINGS = {
  enableCleanup: flag.default(true),
  cleanupTimeToLiveMinutes: amount.default(1440),
  cleanupFrequencyMinutes: amount.default(60),
};

/** The keys of `fileManagerConfiguration`. */
export const CACHE_SETTINGS = {
  ...CLEANUP_SETTINGS,
  path: text.optional(),
  maxSizeMb: amount.default(10_240),
  minFreeDiskMb: amount.optional(),
};

export const MINUTE_MS = 60_000;

export function timeToLiveMs(settings: { enableCleanup: boolean; cleanupTimeToLiveMinutes: number }): number {
  return settings.enableCleanup ? settings.cleanupTimeToLiveMinutes * MINUTE_MS : Infinity;
}

export const SHORTEST_SWEEP_MS = 100;

export function cacheOptions(
  settings: z.output<z.ZodObject<typeof CACHE_SETTINGS>>,
  directory: string,
  logger: Logger,
): CacheOptions {
  return {
    directory,
    timeToLiveMs: () => timeToLiveMs(settings),
    sweepEveryMs: Math.max(SHORTEST_SWEEP_MS, settings.cleanupFrequencyMinutes * MINUTE_MS),
    maxBytes: settings.maxSizeMb * 2 ** 20,
    minFreeBytes: settings.minFreeDiskMb && settings.minFreeDiskMb * 2 ** 20,
    onError: (err) => logger.warn({ err }, 'The cache could not be tidied.'),
  };
}

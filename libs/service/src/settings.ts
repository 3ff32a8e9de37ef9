import { amount, flag, text, wholeNumber } from '@stride/config';
import * as z from 'zod';
import { LOG_LEVELS } from './logger.ts';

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
  minFreeDiskMb: amount.default(512),
};

export const MINUTE_MS = 60_000;

export function timeToLiveMs(settings: { enableCleanup: boolean; cleanupTimeToLiveMinutes: number }): number {
  return settings.enableCleanup ? settings.cleanupTimeToLiveMinutes * MINUTE_MS : Infinity;
}

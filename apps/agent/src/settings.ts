import { availableParallelism } from 'node:os';
import { amount, baseUrl, flag, text, wholeNumber } from '@stride/config';
import { DEFAULT_UNZIP_LIMITS } from '@stride/file-transfer';
import { LOG_LEVELS } from '@stride/service';
import * as z from 'zod';

const milliseconds = (fallback: number, min = 0) => wholeNumber(min).default(fallback);
const textMap = z.record(z.string(), text).default({});
const properties = z.record(z.string(), z.unknown()).default({});

const cleanup = {
  enableCleanup: flag.default(true),
  cleanupTimeToLiveMinutes: amount.default(1440),
  cleanupFrequencyMinutes: amount.default(60),
};

const SIZE = /^(\d+(?:\.\d+)?) *(b|kb|mb|gb)?$/i;
const byteSize = text.pipe(z.string().regex(SIZE, 'must be a size such as 10mb')).transform((size) => {
  const [, number, unit = 'b'] = SIZE.exec(size) ?? [];
  return Math.floor(Number(number) * 1024 ** ['b', 'kb', 'mb', 'gb'].indexOf(unit.toLowerCase()));
});

/** Keys of Step's Java agent that mean nothing here. They are accepted, with one log line. */
export const JVM_KEYS = {
  javaPath: z.unknown().optional(),
  vmArgs: z.unknown().optional(),
  agentConf: z.unknown().optional(),
  logbackConf: z.unknown().optional(),
  gridPort: z.unknown().optional(),
  agentPortRangeStart: z.unknown().optional(),
  agentPortRangeEnd: z.unknown().optional(),
  tempDirectoryDeletionRetryWait: z.unknown().optional(),
};

const tokenGroup = z.strictObject({
  capacity: wholeNumber(0, 100_000).default(0),
  tokenConf: z.strictObject({ attributes: textMap, selectionPatterns: textMap, properties }).prefault({}),
});

export const agentSettings = z
  .strictObject({
    gridHost: baseUrl,
    fileServerHost: baseUrl.optional(),
    agentPort: wholeNumber(0, 65_535).optional(),
    agentHost: text.optional(),
    agentUrl: baseUrl.optional(),
    bindAddress: text.optional(),
    registrationPeriod: milliseconds(5_000, 1),
    registrationOffset: milliseconds(0),
    workingDir: text.default('.'),
    gracefulShutdownTimeout: milliseconds(30_000),
    gridConnectTimeout: milliseconds(3_000),
    gridReadTimeout: milliseconds(3_000),
    gridMaxRetries: wholeNumber(0).default(3),
    gridRetryDelayMs: milliseconds(1_000),
    gridSecurity: z
      .strictObject({ jwtSecretKey: text.optional(), allowUnauthenticated: flag.default(false) })
      .prefault({}),
    ssl: flag.default(false),
    keyStorePath: text.optional(),
    keyStorePassword: text.optional(),
    keyManagerPassword: text.optional(),
    privateKeyPath: text.optional(),
    exposeMetrics: flag.default(false),
    exposeAgentControlServices: flag.default(false),
    properties,
    tokenGroups: z.array(tokenGroup),
    fileManagerConfiguration: z
      .strictObject({
        ...cleanup,
        path: text.optional(),
        maxSizeMb: amount.default(10_240),
        minFreeDiskMb: amount.default(512),
        maxUnpackedSizeMb: amount.default(DEFAULT_UNZIP_LIMITS.maxBytes / 2 ** 20),
        maxUnpackedEntries: wholeNumber(1).default(DEFAULT_UNZIP_LIMITS.maxEntries),
      })
      .prefault({}),
    executionContextCacheConfiguration: z.strictObject(cleanup).prefault({}),
    npmProjectWorkspaceCleanupIdleTimeMs: milliseconds(3_600_000),
    npm: z
      .strictObject({ installTimeoutMs: milliseconds(900_000, 1), strictLockFile: flag.default(false) })
      .prefault({}),
    agentServerTimeout: milliseconds(600_000),
    agentPayloadLimit: byteSize.prefault('10mb'),
    maxOutputSizeMb: wholeNumber(1, 400).default(128),
    agentForker: z
      .strictObject({
        enabled: flag.default(true),
        shutdownTimeoutMs: milliseconds(40_000, 1),
        terminationGracePeriodMs: milliseconds(5_000),
        startTimeoutMs: milliseconds(20_000, 1),
        callTimeoutOffsetMs: milliseconds(0),
        workingDirectory: text.optional(),
        nodeArgs: z.union([z.array(text), text.transform((args) => args.split(/\s+/).filter(Boolean))]).default([]),
        spareWorkers: wholeNumber(0, 1_000).optional(),
        sharedWorkers: wholeNumber(1, 1_000).default(Math.min(availableParallelism(), 4)),
        allowedEnvironment: z.array(text).optional(),
        user: z.strictObject({ uid: wholeNumber(0), gid: wholeNumber(0) }).optional(),
        ...JVM_KEYS,
      })
      .prefault({}),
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
  })
  .refine(({ ssl, keyStorePath }) => !ssl || keyStorePath, { path: ['ssl'], error: 'needs a keyStorePath' })
  .refine(({ tokenGroups }) => tokenGroups.some(({ capacity }) => capacity > 0), {
    path: ['tokenGroups'],
    error: 'needs a group with a capacity of 1 or more',
  });

export type AgentSettings = z.output<typeof agentSettings>;
/** The settings as they are written. */
export type AgentConfiguration = z.input<typeof agentSettings>;

export const MINUTE_MS = 60_000;

export function timeToLiveMs(settings: { enableCleanup: boolean; cleanupTimeToLiveMinutes: number }): number {
  return settings.enableCleanup ? settings.cleanupTimeToLiveMinutes * MINUTE_MS : Infinity;
}

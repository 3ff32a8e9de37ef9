import { availableParallelism } from 'node:os';
import { amount, baseUrl, flag, text, wholeNumber } from '@stride/config';
import { DEFAULT_UNZIP_LIMITS } from '@stride/file-transfer';
import { MAX_GRACE_MS } from '@stride/protocol';
import {
  CACHE_SETTINGS,
  CLEANUP_SETTINGS,
  GRID_CLIENT_SETTINGS,
  needsKeyStore,
  SERVICE_SETTINGS,
} from '@stride/service';
import * as z from 'zod';

const milliseconds = (fallback: number, min = 0) => wholeNumber(min).default(fallback);
const textMap = z.record(z.string(), text).default({});
const properties = z.record(z.string(), z.unknown()).default({});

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
    ...SERVICE_SETTINGS,
    ...GRID_CLIENT_SETTINGS,
    gridHost: baseUrl,
    fileServerHost: baseUrl.optional(),
    agentConnection: text
      .transform((kind) => kind.toLowerCase())
      .pipe(z.enum(['inbound', 'outbound']))
      .default('inbound'),
    reconnectGraceMs: wholeNumber(0, MAX_GRACE_MS).default(15_000),
    probePort: wholeNumber(0, 65_535).optional(),
    agentPort: wholeNumber(0, 65_535).optional(),
    agentHost: text.optional(),
    agentUrl: baseUrl.optional(),
    registrationPeriod: milliseconds(5_000, 1),
    registrationOffset: milliseconds(0),
    workingDir: text.default('.'),
    exposeAgentControlServices: flag.default(false),
    properties,
    tokenGroups: z.array(tokenGroup),
    fileManagerConfiguration: z
      .strictObject({
        ...CACHE_SETTINGS,
        maxUnpackedSizeMb: amount.default(DEFAULT_UNZIP_LIMITS.maxBytes / 2 ** 20),
        maxUnpackedEntries: wholeNumber(1).default(DEFAULT_UNZIP_LIMITS.maxEntries),
      })
      .prefault({}),
    executionContextCacheConfiguration: z.strictObject(CLEANUP_SETTINGS).prefault({}),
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
  })
  .refine(...needsKeyStore)
  .refine(({ probePort, agentConnection }) => probePort === undefined || agentConnection === 'outbound', {
    path: ['probePort'],
    error: 'is for an outbound agent. This one answers probes on its agentPort',
  })
  .refine(({ tokenGroups }) => tokenGroups.some(({ capacity }) => capacity > 0), {
    path: ['tokenGroups'],
    error: 'needs a group with a capacity of 1 or more',
  });

export type AgentSettings = z.output<typeof agentSettings>;
/** The settings as they are written. */
export type AgentConfiguration = z.input<typeof agentSettings>;

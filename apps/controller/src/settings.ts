import { amount, baseUrl, flag, text, wholeNumber } from '@stride/config';
import { CACHE_SETTINGS, needsKeyStore, SERVICE_SETTINGS } from '@stride/service';
import * as z from 'zod';

/** As in Step, a negative quota is no limit. */
const quota = (fallback: number) =>
  wholeNumber()
    .transform((limit) => (limit < 0 ? Infinity : limit))
    .prefault(fallback);
/** As in Step, a wait of 0 is for ever. */
const wait = (fallback: number) =>
  wholeNumber(0)
    .transform((ms) => ms || Infinity)
    .prefault(fallback);

function isRedisUrl(url: string): boolean {
  try {
    decodeURIComponent(url);
    return /^rediss?:\/\//.test(url) && /^\/?\d*$/.test(new URL(url).pathname);
  } catch {
    return false;
  }
}

export const controllerSettings = z
  .strictObject({
    ...SERVICE_SETTINGS,
    port: wholeNumber(0, 65_535).default(8081),
    url: baseUrl.optional(),
    replicaUrl: baseUrl.optional(),
    dataDir: text.default('stride-data'),
    redisUrl: text
      .refine(
        isRedisUrl,
        'must be redis:// or rediss:// and then [user:password@]host[:port][/number], with % written as %25',
      )
      .optional(),
    redisCluster: flag.default(false),
    redisCaPath: text.optional(),
    redisKeyPrefix: text
      .pipe(z.string().regex(/^[\w.-]+$/, 'may hold only letters, digits, _, . and -'))
      .default('stride'),
    agentTtlMs: wholeNumber(100).default(60_000),
    leaseMs: wholeNumber(500).default(10_000),
    apiKeys: z
      .preprocess(
        (keys) => (Array.isArray(keys) ? keys : [keys]),
        z.array(text.pipe(z.string().min(1, 'cannot be empty'))),
      )
      .default([]),
    busyTimeoutMs: wait(60_000),
    noMatchTimeoutMs: wait(10_000),
    reserveTimeoutMs: wholeNumber(1).default(10_000),
    releaseTimeoutMs: wholeNumber(1).default(60_000),
    allowInvalidAgentCertificates: flag.default(false),
    stepHome: text.optional(),
    maxUploadSizeMb: amount.default(2_048),
    retention: z
      .strictObject({
        maxAgeDays: wholeNumber(1).optional(),
        maxExecutions: wholeNumber(1).optional(),
        keepLastOfEachPlan: wholeNumber(0).default(10),
      })
      .prefault({}),
    quotas: z
      .strictObject({
        maxBytesPerExecution: quota(500_000_000),
        maxBytesPerResource: quota(-1),
        maxResourcesPerExecution: quota(-1),
      })
      .prefault({}),
    fileManagerConfiguration: z.strictObject(CACHE_SETTINGS).prefault({}),
  })
  .refine(...needsKeyStore);

export type ControllerSettings = z.output<typeof controllerSettings>;

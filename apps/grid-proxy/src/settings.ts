import { amount, baseUrl, flag, text, wholeNumber } from '@stride/config';
import { CACHE_SETTINGS, GRID_CLIENT_SETTINGS, needsKeyStore, SERVICE_SETTINGS } from '@stride/service';
import * as z from 'zod';

export const proxySettings = z
  .strictObject({
    ...SERVICE_SETTINGS,
    ...GRID_CLIENT_SETTINGS,
    gridUrl: baseUrl,
    reportingUrl: baseUrl.optional(),
    gridProxyName: text.default('UnnamedGridProxy'),
    gridProxyPort: wholeNumber(0, 65_535).optional(),
    gridProxyHost: text.optional(),
    gridProxyUrl: baseUrl.optional(),
    agentConnectTimeout: wholeNumber(0).default(3_000),
    agentReserveTimeout: wholeNumber(0).default(0),
    agentReleaseTimeout: wholeNumber(0).default(0),
    allowInvalidAgentCertificates: flag.default(false),
    workingDir: text.default('work'),
    fileManagerConfiguration: z.strictObject({ ...CACHE_SETTINGS, maxMemoryMb: amount.default(32) }).prefault({}),
  })
  .refine(...needsKeyStore);

export type ProxySettings = z.output<typeof proxySettings>;

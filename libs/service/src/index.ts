export * from './client.ts';
export * from './jwt.ts';
export * from './logger.ts';
export * from './metrics.ts';
export * from './server.ts';
export * from './settings.ts';
export * from './tls.ts';
export * from './uploads.ts';

export { wrongChecksum } from './checksum.ts';
export * from './content-disposition.ts';
export * from './download.ts';
export * from './file-ids.ts';
export * from './incoming-file.ts';
export * from './save-stream.ts';
export * from './send-file.ts';
export * from './unzip.ts';
export * from './zip.ts';

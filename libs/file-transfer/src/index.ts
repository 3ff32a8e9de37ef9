export * from './content-disposition.ts';
export * from './download.ts';
export * from './save-stream.ts';
export * from './unzip.ts';
export * from './zip.ts';

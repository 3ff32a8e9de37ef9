export * from './compile.ts';
export * from './install.ts';
export * from './keyword-files.ts';
export * from './manifest.ts';
export * from './private-copy.ts';

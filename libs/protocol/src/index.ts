export * from './call.ts';
export * from './errors.ts';
export * from './java-pattern.ts';
export * from './keyword-output.ts';
export * from './property-names.ts';
export * from './registration.ts';
export * from './suggest.ts';

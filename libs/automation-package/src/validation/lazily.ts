import type { validate } from './validate.ts';

// A run needs neither, so it does not load them.

export const validatePackage: typeof validate = async (...args) => (await import('./validate.ts')).validate(...args);

export async function packageJsonSchema(): Promise<object> {
  return (await import('./json-schema.ts')).jsonSchema();
}

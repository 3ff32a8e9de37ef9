import * as z from 'zod';

// Step converts quoted numbers and booleans, and real files rely on it.

function numeric(schema: z.ZodNumber, min: number, max: number) {
  const fromText = (value: unknown) =>
    typeof value === 'string' && /^-?\d+(\.\d+)?$/.test(value) ? Number(value) : value;
  return z.preprocess(fromText, schema.min(min, `must be at least ${min}`).max(max, `must be at most ${max}`));
}

const unlessMissing = (message: string) => ({
  error: ({ input }: { input: unknown }) => (input === undefined ? 'is missing' : message),
});

export function wholeNumber(min = Number.MIN_SAFE_INTEGER, max = Number.MAX_SAFE_INTEGER) {
  return numeric(z.int(unlessMissing('must be a whole number')), min, max);
}

/** Zero or more, with fractions. */
export const amount = numeric(z.number(unlessMissing('must be a number')), 0, Number.MAX_SAFE_INTEGER);

export const flag = z.preprocess(
  (value) => (typeof value === 'string' && /^(true|false)$/i.test(value) ? value.toLowerCase() === 'true' : value),
  z.boolean('must be true or false'),
);

/** Any single value, as text. */
export const text = z
  .union([z.string(), z.number(), z.boolean()], unlessMissing('must be text, not a list or map'))
  .transform(String);

/** Comes out without a trailing slash, since paths are appended to it. */
export const baseUrl = text
  .refine((url) => /^https?:\/\//.test(url) && URL.canParse(url), 'must be a URL that starts with http:// or https://')
  .refine((url) => !/^\w+:\/\/[^/]*@/.test(url), 'must not hold a user or password')
  .transform((url) => url.replace(/\/+$/, ''));

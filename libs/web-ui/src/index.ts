// The pages are bundled for browsers. What a server imports is only what they expect of it.
export type * from './console/answers.ts';

// What a page gets when it imports this library.
export * from './numbers.ts';
export * from './plan-report.ts';
export * from './reading.ts';

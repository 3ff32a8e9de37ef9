/** Held from the start, since keywords, and tests that use `runner`, may install fake timers. */
export const nextTurn: (callback: (value: void) => void) => void = setImmediate;

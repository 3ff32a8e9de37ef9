// What both readers of Java's regular expressions need: that of criteria and asserts, and that of expressions.
import { createContext, Script } from 'node:vm';
import type { Context } from 'node:vm';
import { isObject } from './keyword-output.ts';

const LONGEST_MATCH_MS = 1000;

export const LINE_ENDS = '\\n\\r\\x85\u2028\u2029';

/** The members of Java's named classes, such as `\p{Alpha}` and `\s`. */
export const CLASSES = new Map(
  Object.entries({
    Lower: 'a-z',
    Upper: 'A-Z',
    Alpha: 'a-zA-Z',
    Digit: '0-9',
    Alnum: 'a-zA-Z0-9',
    XDigit: '0-9a-fA-F',
    Punct: '\\x21-\\x2f\\x3a-\\x40\\x5b-\\x60\\x7b-\\x7e',
    ASCII: '\\x00-\\x7f',
    Print: '\\x20-\\x7e',
    Graph: '\\x21-\\x7e',
    Cntrl: '\\x00-\\x1f\\x7f',
    Blank: ' \\t',
    Space: ' \\t-\\r',
    s: ' \\t-\\r',
    h: ' \\t\\xa0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000',
    v: `\\v\\f${LINE_ENDS}`,
  }),
);

export function literal(text: string): string {
  return text.replace(/[ -/:-@[-`{-~]/g, (character) => `\\x${character.charCodeAt(0).toString(16)}`);
}

let watchdog: { script: Script; context: Context } | undefined;

/** Runs a match that may backtrack without end. Undefined if it had to be stopped. */
export function matchInTime<Result>(match: () => Result): [Result] | undefined {
  // A script's timeout is Node's one way to interrupt a match. This fixed line is all that the script ever holds.
  watchdog ??= { script: new Script('task()'), context: createContext() };
  let outcome: [Result] | undefined;
  watchdog.context.task = () => (outcome = [match()]);
  try {
    watchdog.script.runInContext(watchdog.context, { timeout: LONGEST_MATCH_MS });
  } catch (error) {
    // It comes from the script's own context, so it is no `Error` of this one.
    if (!isObject(error) || error.code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
  }
  return outcome;
}

export function tookTooLong(pattern: string): string {
  return `The pattern '${pattern}' was stopped after ${LONGEST_MATCH_MS / 1000} s. Avoid repeats within repeats, such as (a+)+.`;
}

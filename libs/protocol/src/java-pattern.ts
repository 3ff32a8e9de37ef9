import { describeError, InputError } from './errors.ts';
import { CLASSES, literal, matchInTime, tookTooLong } from './regex-parts.ts';

export type Matcher = (text: string) => boolean;

/** Compiles a Java regular expression into a test of the whole text, as `Matcher.matches` does. */
export async function compileJavaPattern(pattern: string): Promise<Matcher> {
  // Most routing criteria are plain words, which need no engine loaded.
  if (/^[\w -]*$/.test(pattern)) return (text) => text === pattern;
  const { RE2JS } = await import('re2js');
  try {
    const source = toCommonSyntax(pattern);
    // RE2 runs in linear time, and so has no lookaround or backreferences.
    if (/\(\?<?[=!]|\\[1-9k]/.test(source)) return backtracking(pattern, source);
    const compiled = RE2JS.compile(source);
    return (text) => compiled.matches(text);
  } catch (cause) {
    throw new InputError('BAD_PATTERN', `The pattern '${pattern}' cannot be used: ${describeError(cause)}.`, { cause });
  }
}

function backtracking(pattern: string, source: string): Matcher {
  const [prefix = '', flags = ''] = /^\(\?([ims]+)\)/.exec(source) ?? [];
  const compiled = new RegExp(`(?:${source.slice(prefix.length)})(?![^])`, `${flags}uy`);
  return (text) => {
    compiled.lastIndex = 0;
    const [isMatch] = matchInTime(() => compiled.test(text)) ?? [];
    if (isMatch === undefined) throw new InputError('BAD_PATTERN', tookTooLong(pattern));
    return isMatch;
  };
}

/** Rewrites Java's own forms into ones that RE2 and JavaScript read alike, and refuses those they would misread. */
function toCommonSyntax(pattern: string): string {
  let inClass = false;
  const parts = /\\Q(.*?)(?:\\E|$)|\\u([0-9a-fA-F]{4})|\\p\{\w+\}|\\.|&&|\[|\]/gs;
  return pattern.replace(parts, (part, quoted?: string, codeUnit?: string) => {
    if (quoted !== undefined) return literal(quoted);
    if (codeUnit !== undefined) return literal(String.fromCharCode(parseInt(codeUnit, 16)));
    if (inClass && (part === '[' || part === '&&')) throw new Error('nested character classes are not supported');
    if (part === ']' && !inClass) return literal(part);
    if (part === '[' || part === ']') inClass = part === '[';
    const members = CLASSES.get(/^\\(?:p\{)?(\w+)/.exec(part)?.[1] ?? '');
    if (members) return inClass ? members : `[${members}]`;
    return /^\\[^a-zA-Z0-9]$/.test(part) ? literal(part.slice(1)) : part;
  });
}

import { describeError, InputError } from './errors.ts';

export type Matcher = (text: string) => boolean;

/** Compiles a Java regular expression into a test of the whole text, as `Matcher.matches` does. */
export async function compileJavaPattern(pattern: string): Promise<Matcher> {
  // Most routing criteria are plain words, which need no engine loaded.
  if (/^[\w -]*$/.test(pattern)) return (text) => text === pattern;
  const { RE2JS } = await import('re2js');
  try {
    const source = toCommonSyntax(pattern);
    // RE2 runs in linear time, and so has no lookaround or backreferences.
    if (/\(\?<?[=!]|\\[1-9k]/.test(source)) return backtracking(source);
    const compiled = RE2JS.compile(source);
    return (text) => compiled.matches(text);
  } catch (cause) {
    throw new InputError('BAD_PATTERN', `The pattern '${pattern}' cannot be used: ${describeError(cause)}.`, { cause });
  }
}

function backtracking(source: string): Matcher {
  const [prefix = '', flags = ''] = /^\(\?([ims]+)\)/.exec(source) ?? [];
  const compiled = new RegExp(`(?:${source.slice(prefix.length)})(?![^])`, `${flags}uy`);
  return (text) => {
    compiled.lastIndex = 0;
    return compiled.test(text);
  };
}

const NAMED_CLASSES: Record<string, string> = {
  '\\p{Lower}': 'a-z',
  '\\p{Upper}': 'A-Z',
  '\\p{Alpha}': 'a-zA-Z',
  '\\p{Digit}': '0-9',
  '\\p{Alnum}': 'a-zA-Z0-9',
  '\\p{XDigit}': '0-9a-fA-F',
  '\\p{Punct}': '\\x21-\\x2f\\x3a-\\x40\\x5b-\\x60\\x7b-\\x7e',
  '\\p{ASCII}': '\\x00-\\x7f',
  '\\p{Print}': '\\x20-\\x7e',
  '\\p{Graph}': '\\x21-\\x7e',
  '\\p{Blank}': ' \\t',
  '\\p{Space}': ' \\t-\\r',
  '\\s': ' \\t-\\r',
  '\\h': ' \\t\\xa0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000',
};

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
    const members = NAMED_CLASSES[part];
    if (members) return inClass ? members : `[${members}]`;
    return /^\\[^a-zA-Z0-9]$/.test(part) ? literal(part.slice(1)) : part;
  });
}

function literal(text: string): string {
  return text.replace(/[ -/:-@[-`{-~]/g, (character) => `\\x${character.charCodeAt(0).toString(16)}`);
}

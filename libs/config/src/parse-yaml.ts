import { isScalar, LineCounter, parseDocument, visit } from 'yaml';
import type { Document, ScalarTag, YAMLError } from 'yaml';

export interface ParsedYaml {
  document: Document;
  lines: LineCounter;
  /** The first only: those after it are mostly its consequences. Its message never quotes the text. */
  error: { offset: number; message: string } | undefined;
}

/** Reads an unquoted value that matches the pattern in another way than YAML 1.2 does. The first match counts. */
export type ScalarRule = [pattern: RegExp, read: (text: string) => unknown];

/** Each costs one more parse of the file. */
const MAX_REPAIRS = 50;

/** Parses YAML as leniently as Step does, keeping every line's number. */
export function parseYaml(content: string, rules: readonly ScalarRule[]): ParsedYaml {
  const tags = rules.map(([test, resolve]) => ({ tag: '!stride', default: true, test, resolve }));
  const parsed = parse(content.replace(/\r(?!\n)/g, '\n'), tags, MAX_REPAIRS);
  // Text copied from a web page has these, and the parser's own complaint is then far from the cause.
  const offset = parsed.error ? content.search(/(?<=^ *|^ *-|\w:)\u00a0/m) : -1;
  return offset < 0
    ? parsed
    : { ...parsed, error: { offset, message: 'This is a no-break space. YAML needs a plain one.' } };
}

function parse(text: string, tags: ScalarTag[], repairsLeft: number): ParsedYaml {
  const lines = new LineCounter();
  const document = parseDocument(text, {
    lineCounter: lines,
    prettyErrors: false,
    merge: true,
    stringKeys: true,
    customTags: (standard) => [...tags, ...standard],
  });
  const isEmptyTail = ({ code, pos }: YAMLError) =>
    code === 'MULTIPLE_DOCS' &&
    text
      .slice(pos[0])
      .split('\n')
      .every((line) => /^(---|\.\.\.)?\s*(#.*)?$/s.test(line));
  // With an unknown tag, as in `password: !abc`, the parser would go on with an empty value.
  const badTag = document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
  const error = document.errors.find((one) => !isEmptyTail(one)) ?? badTag;
  const repair = error && repairsLeft > 0 ? indentQuotedLines(text, error) : undefined;
  if (repair) {
    const repaired = parse(repair.text, tags, repairsLeft - 1);
    // An error on the quote's last line means that the quote really was left open.
    if (!repaired.error || repaired.error.offset > repair.lineEnd) return repaired;
  }
  return { document, lines, error: error ? { offset: error.pos[0], message: describe(error) } : findSlip(document) };
}

/** Slips that parse, but never as they were meant. */
function findSlip(document: Document): ParsedYaml['error'] {
  const anchors = new Set<string | undefined>();
  let slip: ParsedYaml['error'];
  visit(document, {
    Value: (_, { anchor }) => void anchors.add(anchor),
    Alias: (_, { source, range }) => {
      if (anchors.has(source)) return;
      const message = 'No anchor is defined for this alias. Put text that starts with * in quotes.';
      slip ??= { offset: range?.[0] ?? 0, message };
    },
    Pair: (_, { key, value }) => {
      if (value !== null || !isScalar(key) || !String(key.value).includes(':')) return;
      slip ??= { offset: key.range?.[0] ?? 0, message: "Put a space after the ':' here." };
    },
  });
  return slip;
}

/** Step lets quoted text go on at any indentation, and real files do that. The standard wants it indented. */
function indentQuotedLines(
  text: string,
  { message, pos: [offset] }: YAMLError,
): { text: string; lineEnd: number } | undefined {
  const quote = /^Missing closing (["'])quote/.exec(message)?.[1];
  const rest = quote && (quote === '"' ? /^(?:[^"\\]|\\.)*"/s : /^(?:[^']|'')*'/).exec(text.slice(offset))?.[0];
  if (!rest) return undefined;
  const width = offset - text.lastIndexOf('\n', offset - 1);
  const start = text.slice(0, offset) + rest.replaceAll('\n', `\n${' '.repeat(width)}`);
  const end = text.slice(offset + rest.length);
  return { text: start + end, lineEnd: start.length + `${end}\n`.indexOf('\n') };
}

function describe({ code, message }: YAMLError): string {
  if (code === 'MULTIPLE_DOCS') return "A second YAML document starts here. Remove this '---' line.";
  if (code === 'TAB_AS_INDENT') return 'This line is indented with a tab. YAML needs spaces.';
  if (code === 'DUPLICATE_KEY') return 'This key is given twice. Remove one of the two.';
  if (code === 'BAD_DQ_ESCAPE')
    return "A backslash starts an escape inside double quotes. Double it, or use 'single quotes'.";
  if (code === 'TAG_RESOLVE_FAILED') return 'This tag cannot be read. Put text that starts with ! in quotes.';
  if (code === 'NON_STRING_KEY') return 'A list or map cannot be a key. Put text that starts with { or [ in quotes.';
  return `This is not valid YAML: ${message.replace(/(\w): .*$/s, '$1')}. Check the indentation and quotes around here.`;
}

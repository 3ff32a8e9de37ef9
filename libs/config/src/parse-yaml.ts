import { parseEvents, YAMLException } from 'js-yaml';
import type { Event } from 'js-yaml';

/** A mistake at an offset into the text. Its message never quotes the text, which may hold secrets. */
export class YamlMistake extends Error {
  readonly offset: number;

  constructor(offset: number, message: string) {
    super(message);
    this.offset = offset;
  }
}

/** Offsets are into `text`, which has the lines of the file under their numbers, and may indent some further. */
export type ParsedYaml = { text: string } & ({ events: Event[] } | { mistake: YamlMistake });

export const MAX_DEPTH = 300;
export const TOO_DEEP = `The file is nested more than ${MAX_DEPTH} levels deep.`;
/** Each repair costs one more parse of the file. */
const MAX_REPARSED_CHARACTERS = 100_000_000;

/** Parses YAML as leniently as Step does. Only the first mistake is told: those after it are mostly its consequences. */
export function parseYaml(content: string): ParsedYaml {
  let text = content.replace(/\r(?!\n)/g, '\n');
  /** Where the last repaired line ends, and where the line above that run of repairs does. */
  let repair: { lineEnd: number; opening: number } | undefined;
  for (let reparsed = 0; ;) {
    try {
      return { text, events: parseEvents(text, { maxDepth: MAX_DEPTH }) };
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      const offset = error.mark?.position ?? 0;
      const above = text.slice(0, offset).trimEnd().length;
      const opening = repair && above <= repair.lineEnd ? repair.opening : above;
      const isDeficient = error.reason === 'deficient indentation';
      const indented = isDeficient && reparsed === 0 ? indentFoldedText(text) : text;
      if (indented !== text) {
        [text, reparsed] = [indented, 1];
        continue;
      }
      if (isDeficient && offset > (repair?.lineEnd ?? 0) && (reparsed += offset) < MAX_REPARSED_CHARACTERS) {
        // Step lets quoted text and brackets go on at any indentation, and writes files so. The standard does not.
        const lineStart = text.lastIndexOf('\n', offset - 1) + 1;
        const width = opening - text.lastIndexOf('\n', opening - 1);
        text = text.slice(0, lineStart) + ' '.repeat(Math.min(width, 1_000)) + text.slice(lineStart);
        const lineEnd = text.indexOf('\n', lineStart);
        repair = { lineEnd: lineEnd < 0 ? text.length : lineEnd, opening };
        continue;
      }
      const isLeftOpen = isDeficient || error.reason.startsWith('unexpected end') || offset <= (repair?.lineEnd ?? -1);
      const mistake = isLeftOpen
        ? new YamlMistake(opening, 'A quote or bracket is left open on this line, or above it.')
        : new YamlMistake(offset, describe(error.reason));
      return { text, mistake };
    }
  }
}

/** A key's text in double quotes, with a backslash before each line break. */
const FOLDED_TEXT = /^( *(?:- )?)[\w-]+: "(?:[^"\\\n]|\\[^])*"/gm;

/** Step folds every long text this way when it writes a plan, so a file may need thousands of these repairs. */
function indentFoldedText(text: string): string {
  return text.replace(FOLDED_TEXT, (entry, { length }: string) =>
    entry.replace(/\n( *)/g, (lineStart, own: string) =>
      own.length > length ? lineStart : `\n${' '.repeat(length + 1)}`,
    ),
  );
}

function describe(reason: string): string {
  if (reason.startsWith('tab characters')) return 'This line is indented with a tab. YAML needs spaces.';
  if (reason.startsWith('nesting exceeded')) return TOO_DEEP;
  if (/escape|hexadecimal/.test(reason)) {
    return "A backslash starts an escape inside double quotes. Double it, or use 'single quotes'.";
  }
  if (/\btag\b/.test(reason)) return BAD_TAG;
  return `This is not valid YAML: ${reason}. Check the indentation and quotes around here.`;
}

export const BAD_TAG = 'This tag cannot be read. Put text that starts with ! in quotes.';

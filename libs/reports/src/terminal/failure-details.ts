import type { CallSample, FailureSample } from '../plan-report.ts';
import { framesOf, jsonText } from '../reading.ts';
import { paintStatus } from './format.ts';
import { oneLine, plain } from './terminal.ts';
import type { Colors } from './terminal.ts';

const MAX_LINES = 40;
const MAX_LINE_LENGTH = 1_000;
const LABEL_WIDTH = 10;

/** Where a failure is, what was expected, and what the keyword got, gave and printed. */
export function formatFailure(failure: FailureSample, colors: Colors): string[] {
  const { status, place, at, message, expected, actual, stack, call, count } = failure;
  const times = count > 1 ? ` (the first of ${count})` : '';
  const rows: Row[] = [
    ['at', at],
    ['error', message],
    ['expected', expected],
    ['actual', actual],
    ['stack', stack],
    ...(call ? rowsOfCall(call, message) : []),
  ];
  const formatRow = ([label, text]: Row) =>
    (text ? shorten(plain(text).trimEnd().split('\n')) : []).map((line, index) => {
      const margin = index === 0 ? label.padEnd(LABEL_WIDTH) : '|'.padStart(LABEL_WIDTH - 1).padEnd(LABEL_WIDTH);
      return `    ${colors.dim(margin)}${oneLine(line, MAX_LINE_LENGTH)}`;
    });
  return [
    `  ${paintStatus(status, colors)} ${colors.bold(place.map((name) => oneLine(name)).join(' > '))}${times}`,
    ...rows.flatMap(formatRow),
  ];
}

type Row = [label: string, text: string | undefined];

function rowsOfCall(
  { keyword, input, output, stack, install, printed, attachments }: CallSample,
  error: string,
): Row[] {
  return [
    ['keyword', keyword],
    ['input', jsonText(input)],
    ['output', output && jsonText(output)],
    ['stack', framesOf(stack, error)],
    ['npm', install],
    ['printed', printed],
    ['attached', attachments.map(({ name }) => name).join(', ')],
  ];
}

function shorten(lines: string[]): string[] {
  if (lines.length <= MAX_LINES + 1) return lines;
  const half = MAX_LINES / 2;
  return [...lines.slice(0, half), `[${lines.length - MAX_LINES} more lines]`, ...lines.slice(-half)];
}

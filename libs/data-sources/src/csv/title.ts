import { delimiterOf, guessDelimiter } from './delimiter.ts';

export const HAS_CONTENT = /[^\s,;]/;

/** How many lines are a title: they have one cell each, and a blank line parts them from a table of several columns. */
export function titleLength(lines: string[], delimiter: string | undefined): number {
  const start = lines.findIndex(
    (line, index) => index > 0 && HAS_CONTENT.test(line) && !HAS_CONTENT.test(lines[index - 1] ?? ''),
  );
  if (start < 0 || lines.slice(0, start).some((line) => line.includes('"'))) return 0;
  const cellsOf = (line: string, among: string[]) =>
    line.replace(/"[^"]*"/g, 'x').split(delimiterOf(delimiter ?? guessDelimiter(among)));
  const hasOneCell = (cells: string[]) => cells.slice(1).join('') === '';
  const startsTable = (first = '', second = '') => {
    const header = cellsOf(first, [first, second]);
    return !hasOneCell(header) && header.length === cellsOf(second, [first, second]).length;
  };
  const isTitle = lines.slice(0, start).every((line) => hasOneCell(cellsOf(line, lines.slice(start))));
  return isTitle && !startsTable(lines[0], lines[start]) && startsTable(lines[start], lines[start + 1]) ? start : 0;
}

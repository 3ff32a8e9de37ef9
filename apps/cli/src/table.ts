import type { Terminal } from '@stride/reports';

/** Lines up the cells in columns. */
export function formatTable(header: string[], rows: string[][], { colors }: Terminal): string[] {
  const widths = header.map((title, column) =>
    rows.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), title.length),
  );
  const line = (cells: string[]) =>
    cells
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd();
  return [colors.dim(line(header)), ...rows.map(line)];
}

import { formatDuration, formatRate, formatShare } from '../numbers.ts';
import type { MeasurementSummary } from '../plan-report.ts';
import { oneLine } from './terminal.ts';
import type { Colors } from './terminal.ts';

const HEADER = ['Measurement', 'count', 'errors', 'rate', 'mean', 'p50', 'p90', 'p95', 'p99', 'max'];
const ERRORS = HEADER.indexOf('errors');
const MAX_NAME_LENGTH = 50;

/** The table with which a load plan ends. */
export function formatMeasurements(measurements: MeasurementSummary[], colors: Colors): string[] {
  const rows = measurements.map(({ name, type, count, errors, perSecond, ...times }) => [
    oneLine(name, MAX_NAME_LENGTH) + (type === 'keyword' ? '' : ` (${type})`),
    String(count),
    errors > 0 ? `${errors} (${formatShare(errors, count)})` : '0',
    perSecond === undefined ? '-' : formatRate(perSecond),
    ...[times.meanMs, times.p50Ms, times.p90Ms, times.p95Ms, times.p99Ms, times.maxMs].map(formatDuration),
  ]);
  const widths = HEADER.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column]?.length ?? 0)));
  const align = (cell: string, column: number) => cell[column === 0 ? 'padEnd' : 'padStart'](widths[column] ?? 0);
  const paint = (cell: string, column: number) =>
    column === ERRORS && cell !== '0' ? colors.red(align(cell, column)) : align(cell, column);
  return [colors.dim(HEADER.map(align).join('  ')), ...rows.map((row) => row.map(paint).join('  '))].map(
    (line) => `  ${line}`,
  );
}

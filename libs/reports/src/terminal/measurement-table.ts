import { formatDuration, formatMetric, formatRate, formatShare, METRIC_COLUMNS } from '../numbers.ts';
import type { MeasurementSummary, MetricSummary } from '../plan-report.ts';
import { oneLine } from './terminal.ts';
import type { Colors } from './terminal.ts';

const HEADER = ['Measurement', 'count', 'errors', 'rate', 'mean', 'p50', 'p90', 'p95', 'p99', 'max'];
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
  return formatTable(HEADER, rows, colors);
}

export function formatMetrics(metrics: MetricSummary[], colors: Colors): string[] {
  const rows = metrics.map(formatMetric).map(([name, ...cells]) => [oneLine(name, 2 * MAX_NAME_LENGTH), ...cells]);
  return formatTable(['Metric', ...METRIC_COLUMNS], rows, colors);
}

function formatTable(header: string[], rows: string[][], colors: Colors): string[] {
  const widths = header.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column]?.length ?? 0)));
  const align = (cell: string, column: number) => cell[column === 0 ? 'padEnd' : 'padStart'](widths[column] ?? 0);
  const paint = (cell: string, column: number) =>
    header[column] === 'errors' && cell !== '0' ? colors.red(align(cell, column)) : align(cell, column);
  const lines = [colors.dim(header.map(align).join('  ')), ...rows.map((row) => row.map(paint).join('  '))];
  return lines.map((line) => `  ${line}`);
}

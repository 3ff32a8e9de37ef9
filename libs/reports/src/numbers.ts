// Shared with the pages, so nothing here may need Node.
import type { MetricSummary } from './plan-report.ts';

export function formatDuration(ms: number): string {
  if (ms < 9.95) return `${ms.toFixed(1)} ms`;
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${(ms / 1000).toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function formatRate(perSecond: number): string {
  return `${perSecond >= 100 ? Math.round(perSecond) : Number(perSecond.toPrecision(3))}/s`;
}

/** A share that is neither none nor all never reads as one of them. */
export function formatShare(part: number, whole: number): string {
  if (part === 0 || part === whole) return part === 0 ? '0%' : '100%';
  const percent = (100 * part) / whole;
  return percent < 0.05 ? '<0.1%' : percent >= 99.95 ? '>99.9%' : `${percent.toFixed(1)}%`;
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? '' : 's'}`;
}

export const METRIC_COLUMNS = ['count', 'sum', 'min', 'mean', 'max', 'last'];

/** The name of a metric with its labels, and then a cell for each of `METRIC_COLUMNS`. */
export function formatMetric({
  name,
  labels,
  type,
  count: times,
  sum,
  min,
  max,
  last,
}: MetricSummary): [string, ...string[]] {
  const pairs = Object.entries(labels).map((pair) => pair.join('='));
  const figures = [times, sum, min, type === 'counter' ? undefined : sum / times, max, last];
  const shown = (value: number) => (Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(4)));
  return [
    pairs.length > 0 ? `${name} {${pairs.join(', ')}}` : name,
    ...figures.map((value) => (value === undefined ? '-' : String(shown(value)))),
  ];
}

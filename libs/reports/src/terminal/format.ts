import type { Status } from '@stride/plan-engine';
import type { Colors } from './terminal.ts';

export function paintStatus(status: Status, colors: Colors, text: string = status): string {
  if (status === 'PASSED') return colors.green(text);
  return status === 'FAILED' || status === 'TECHNICAL_ERROR' ? colors.red(text) : colors.yellow(text);
}

export function formatDuration(ms: number): string {
  if (ms < 9.95) return `${ms.toFixed(1)} ms`;
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  const seconds = Math.round(ms / 1000);
  return seconds < 60 ? `${(ms / 1000).toFixed(1)} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? '' : 's'}`;
}

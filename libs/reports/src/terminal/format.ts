import type { Status } from '@stride/plan-engine';
import type { Colors } from './terminal.ts';

export function paintStatus(status: Status, colors: Colors, text: string = status): string {
  if (status === 'PASSED') return colors.green(text);
  return status === 'FAILED' || status === 'TECHNICAL_ERROR' ? colors.red(text) : colors.yellow(text);
}

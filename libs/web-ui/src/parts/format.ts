const NUMBERS = new Intl.NumberFormat('en');
const TIMES = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

export function formatNumber(number: number): string {
  return NUMBERS.format(number);
}

export function counted(number: number, noun: string): string {
  return `${formatNumber(number)} ${noun}${number === 1 ? '' : 's'}`;
}

export function formatTime(timeMs: number): string {
  return TIMES.format(timeMs);
}

export function formatBytes(bytes: number): string {
  const step = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  const size = bytes / 1024 ** step;
  return `${size < 10 && step > 0 ? size.toFixed(1) : Math.round(size)} ${['B', 'KB', 'MB', 'GB', 'TB'][step]}`;
}

/** Test tools colour what they print. */
export function withoutColors(text: string): string {
  // oxlint-disable-next-line no-control-regex -- the escape character is what it looks for
  return text.replace(/\x1b\[[\d;?]*[A-Za-z]/g, '');
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

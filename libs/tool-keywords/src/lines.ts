import type { Readable } from 'node:stream';

/** Past this a line is passed on in pieces, so that a program that never ends its line cannot fill the memory. */
const LONGEST_LINE = 8 * 2 ** 20;

export async function eachLine(stream: Readable, onLine: (line: string) => void): Promise<void> {
  let open = '';
  for await (const chunk of stream.setEncoding('utf8')) {
    const lines = String(chunk).split('\n');
    lines[0] = open + lines[0];
    open = (lines.at(-1)?.length ?? 0) > LONGEST_LINE ? '' : (lines.pop() ?? '');
    for (const line of lines) onLine(line.endsWith('\r') ? line.slice(0, -1) : line);
  }
  if (open) onLine(open);
}

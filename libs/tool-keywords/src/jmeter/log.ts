import fs from 'node:fs';
import type { Readable } from 'node:stream';
import type { Attachment } from '@stride/protocol';
import { Counts } from '../counts.ts';
import { eachLine } from '../lines.ts';

const ENTRY = /^\d{4}-\d\d-\d\d [\d:,.]+ (\w+) +(\S+): (.*)/;
/** When a thread dies or a processor's script throws, JMeter only logs it, and exits with 0. */
const SOURCES = /\.(JMeter|JMeterThread|StandardJMeterEngine|JSR223P(re|ost)Processor)$/;
const EXCEPTION = /^(?:Caused by: )?(?:[\w$]+\.)*(\w*(?:Exception|Error): .+)/;
/** It repeats the entry before it. */
const LAST_WORDS = 'An error occurred';
const MAX_LOG_BYTES = 256 * 1024;

/** The errors that fail no sample, each with its first cause, which JMeter logs last. */
export async function errorsIn(log: Readable): Promise<Counts> {
  const errors = new Counts();
  let open: { message: string; cause?: string | undefined } | undefined;
  const close = () => {
    if (open && !(open.message.startsWith(LAST_WORDS) && errors.total > 0))
      errors.add([open.message, open.cause].filter(Boolean).join(' '));
  };
  await eachLine(log, (line) => {
    const [, level, source = '', message = ''] = ENTRY.exec(line) ?? [];
    if (level) {
      close();
      open = (level === 'ERROR' || level === 'FATAL') && SOURCES.test(source) ? { message: message.trim() } : undefined;
    } else if (open) {
      open.cause = EXCEPTION.exec(line)?.[1] ?? open.cause;
    }
  });
  close();
  return errors;
}

/** The start and end of a long log, in whole lines: a protected value that is cut would no longer be recognised. */
export function attachmentOf(fd: number): Attachment {
  const { size } = fs.fstatSync(fd);
  const read = (position: number, length: number) => {
    const bytes = Buffer.alloc(length);
    return bytes.subarray(0, fs.readSync(fd, bytes, 0, length, position));
  };
  let content = read(0, Math.min(size, MAX_LOG_BYTES));
  if (size > MAX_LOG_BYTES) {
    const half = MAX_LOG_BYTES / 2;
    const head = content.subarray(0, content.lastIndexOf('\n', half) + 1);
    const end = read(size - half, half);
    const tail = end.subarray(end.indexOf('\n') + 1 || end.length);
    content = Buffer.concat([head, Buffer.from(`[${size - head.length - tail.length} bytes of log dropped]\n`), tail]);
  }
  return { name: 'log.txt', description: "JMeter's log", isDirectory: false, hexContent: content.toString('base64') };
}

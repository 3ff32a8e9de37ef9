import { isObject } from '@stride/protocol';
import pino from 'pino';

export type Logger = pino.Logger;
export const LOG_LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'silent'] as const;

export interface LoggingOptions {
  level: (typeof LOG_LEVELS)[number];
  format: 'text' | 'json';
  /** Appended to. Without it, lines go to standard output. */
  file?: string | undefined;
}

export function createLogger({ level, format, file }: LoggingOptions, write?: (line: string) => void): Logger {
  const destination = write ? { write } : pino.destination({ dest: file ?? 1, mkdir: file !== undefined, sync: true });
  // A full disk or a closed pipe loses log lines, and must not end the service.
  if ('on' in destination) destination.on('error', () => {});
  const asText = { write: (line: string) => destination.write(`${formatLogLine(line)}\n`) };
  return pino(
    { level, base: null, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (name) => ({ level: name }) } },
    format === 'json' ? destination : asText,
  );
}

/** The logger of a service that is run as a command. `LOG_LEVEL` overrides the configured level. */
export function createServiceLogger(options: LoggingOptions): Logger {
  return createLogger({
    ...options,
    level: LOG_LEVELS.find((name) => name === process.env.LOG_LEVEL?.toLowerCase()) ?? options.level,
  });
}

function formatLogLine(line: string): string {
  const record: unknown = JSON.parse(line);
  const { time, level, msg, err } = isObject(record) ? record : {};
  const stack = isObject(err) ? `\n${String(err.stack)}` : '';
  return `${String(time)} ${String(level).toUpperCase().padEnd(5)} ${String(msg)}${stack}`;
}

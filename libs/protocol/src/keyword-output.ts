export type JsonValue = string | number | boolean | null | JsonValue[] | JsonObject;
export type JsonObject = { [key: string]: JsonValue };

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

// Java readers reject unknown fields in the shapes below, so none may be added.

export interface KeywordError {
  msg: string;
  type: 'TECHNICAL' | 'BUSINESS';
  root?: boolean;
  code?: number;
  layer?: string;
}

export interface Attachment {
  name: string;
  /** Standard base64, despite the name. */
  hexContent: string;
  mimeType?: string;
  description?: string;
  isDirectory?: boolean;
}

export const MEASURE_STATUSES = ['PASSED', 'FAILED', 'TECHNICAL_ERROR'] as const;

export interface Measure {
  name: string;
  duration: number;
  status: (typeof MEASURE_STATUSES)[number];
  begin?: number;
  data?: Record<string, unknown>;
}

/** Ours. In a measure's data, how many like it the measure stands for. */
export const STANDS_FOR = '$standsFor';

export function weightOf(data: Measure['data']): number {
  const weight = data?.[STANDS_FOR];
  return typeof weight === 'number' && Number.isInteger(weight) && weight > 0 ? weight : 1;
}

export interface KeywordOutput {
  payload?: JsonObject;
  error?: KeywordError;
  attachments: Attachment[];
  measures?: Measure[];
}

export function technicalError(msg: string): KeywordError {
  return { msg, type: 'TECHNICAL', root: true, code: 0 };
}

/** The logs that an agent attaches by itself. */
export const LOGS = {
  exception: { name: 'exception.log', description: 'exception stacktrace from keyword' },
  install: { name: 'npm-install.log', description: 'npm install output' },
  process: { name: 'keyword-process.log', description: 'Output of the forked keyword process' },
  warnings: { name: 'warnings.log', description: 'Warnings about this call, one on each line' },
} as const;

export function logAttachment(log: keyof typeof LOGS, text: string): Attachment {
  return { ...LOGS[log], isDirectory: false, hexContent: Buffer.from(text).toString('base64') };
}

/** The text of every log of one kind. */
export function readLogs(attachments: readonly Attachment[], log: keyof typeof LOGS): string[] {
  return attachments
    .filter(({ name }) => name === LOGS[log].name)
    .map(({ hexContent }) => Buffer.from(hexContent, 'base64').toString());
}

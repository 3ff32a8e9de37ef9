import type { Value } from '@stride/expressions';
import type { Copies } from './copies.ts';

/** A data source with its fields evaluated. `file` is absolute, and `name` is what messages call it. */
export type SourceSettings =
  | { type: 'sequence'; start: number; end: number; inc: number }
  | CsvSettings
  | ExcelSettings
  | { type: 'file'; file: string; name: string }
  | { type: 'folder'; folder: string }
  | JsonSettings
  | SqlSettings;

export interface CsvSettings {
  type: 'csv';
  file: string;
  name: string;
  /** Unset, it is told from the first lines. */
  delimiter?: string | undefined;
}

export interface ExcelSettings {
  type: 'excel';
  file: string;
  name: string;
  worksheet?: string | undefined;
  headers: boolean;
  password?: string | undefined;
  forWrite?: boolean | undefined;
}

export interface JsonSettings {
  type: 'json' | 'json-array';
  json: string;
  isProtected?: boolean | undefined;
}

export interface SqlSettings {
  type: 'sql';
  connectionString: string;
  driverClass: string;
  user: string;
  password: string;
  query: string;
  writePKey: string;
  /** False forbids writing. */
  forWrite?: boolean | undefined;
}

/** An open source. Reading never waits, so that an expression can do it and parallel threads need no lock. */
export interface DataSource {
  /** Undefined at the end. */
  next(): Value | undefined;
  close(): Promise<void>;
  /** Starts over. */
  reset(): void;
  /** Says that `reset` will be called at the end, for a source that must get ready for it. */
  expectResets?(): void;
  addRow?(cells: Map<string, string>): void;
}

/** What the sources of one execution share. */
export interface Surroundings {
  copies: Copies;
  /** Hands over work that the step which started it must wait for. */
  defer: (work: Promise<void>) => void;
  signal: AbortSignal | undefined;
  warn: (message: string) => void;
}

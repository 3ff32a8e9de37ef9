import type { Value } from '@stride/expressions';

/** A data source with its fields evaluated. `file` is absolute, and `name` is what messages call it. */
export type SourceSettings =
  | { type: 'sequence'; start: number; end: number; inc: number }
  | CsvSettings
  | ExcelSettings
  | { type: 'file'; file: string; name: string }
  | { type: 'folder'; folder: string }
  | { type: 'json' | 'json-array'; json: string }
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

export interface SqlSettings {
  type: 'sql';
  connectionString: string;
  driverClass: string;
  user: string;
  password: string;
  query: string;
  writePKey: string;
}

/** An open source. Reading never waits, so that an expression can do it and parallel threads need no lock. */
export interface DataSource {
  /** Undefined at the end. */
  next(): Value | undefined;
  /** Saves what was written, and may fail for that reason. */
  close(): Promise<void>;
  /** Starts over. */
  reset(): void;
  addRow?(cells: Map<string, string>): void;
}

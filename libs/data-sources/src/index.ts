export { DataSet } from './data-set.ts';
export type { CsvSettings, DataSource, ExcelSettings, SourceSettings, SqlSettings } from './data-source.ts';
export { DataSources } from './data-sources.ts';
export { Row } from './row.ts';
export { sourceProblem } from './source-problem.ts';

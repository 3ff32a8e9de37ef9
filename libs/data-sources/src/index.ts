export type { Copy } from './copies.ts';
export { DataSet } from './data-set.ts';
export type { DataSource, SourceSettings } from './data-source.ts';
export { DataSources } from './data-sources.ts';
export { Row } from './row.ts';
export { sourceProblem } from './source-problem.ts';

import { flag, text } from '@stride/config';
import { dynamic, integer, optional, packageFile, required, trusted } from './fields.ts';
import type { Field, Fields, ValuesOf } from './fields.ts';

const COMMON = {
  protect: dynamic(flag, false, 'Treat the items as protected values.'),
  forWrite: dynamic(flag, false, 'Lets a dataSet write to a database, or create a missing worksheet.'),
};

export const RANGE = {
  start: dynamic(integer, 1, 'The first number.'),
  end: dynamic(integer, 2, 'The last number, which is included.'),
  inc: dynamic(integer, 1, 'The step. A negative one counts down.'),
};

/** The fields of each type of data source. */
export const SOURCE_TYPES = {
  sequence: { ...COMMON, ...RANGE },
  csv: {
    ...COMMON,
    file: packageFile('A CSV file whose first line names the columns.'),
    delimiter: optional(text, 'What stands between cells. By default it is told from the file.'),
  },
  excel: {
    ...COMMON,
    file: packageFile('A workbook.'),
    worksheet: optional(text, 'The sheet to read. By default the first.'),
    headers: dynamic(flag, true, 'Whether the first row names the columns. If not, their letters do.'),
    password: trusted(optional(text, "The workbook's password.")),
  },
  file: { ...COMMON, file: packageFile('A text file. Each line is an item.') },
  folder: { ...COMMON, folder: required(dynamic(text, '', 'A folder on the machine that runs the plan.')) },
  json: { ...COMMON, json: required(dynamic(text, '', 'JSON text with one list for each column.')) },
  'json-array': { ...COMMON, json: required(dynamic(text, '', 'JSON text with a list of objects.')) },
  sql: {
    ...COMMON,
    connectionString: dynamic(text, '', 'A JDBC URL, as in jdbc:postgresql://host/database.'),
    driverClass: dynamic(text, '', 'The JDBC driver that Step uses.'),
    user: dynamic(text, '', 'The database user.'),
    password: trusted(dynamic(text, '', "The user's password, or parameter:KEY for a parameter's value.")),
    query: dynamic(text, '', 'The SELECT that gives the rows.'),
    writePKey: dynamic(text, '', 'The column that identifies a row for writing back.'),
  },
};

export type SourceType = keyof typeof SOURCE_TYPES;
export type SourceOf<Type extends SourceType> = { type: Type } & Fields<ValuesOf<(typeof SOURCE_TYPES)[Type]>>;
export type SourceDefinition = { [Type in SourceType]: SourceOf<Type> }[SourceType];

export function isSourceType(name: string): name is SourceType {
  return Object.hasOwn(SOURCE_TYPES, name);
}

export const DATA_SOURCE: Field<SourceDefinition | undefined> = {
  form: 'source',
  literal: text,
  initial: undefined,
  about: 'Where the items come from.',
  isRequired: true,
};

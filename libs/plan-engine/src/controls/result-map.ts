import type { Value } from '@stride/expressions';
import { InputError, isObject } from '@stride/protocol';
import type { JsonObject } from '@stride/protocol';
import type { Context } from '../context.ts';
import { loadDataSources } from '../run-data.ts';
import { describe } from '../variables/evaluate.ts';
import { unwrapped } from '../variables/protected.ts';

/** Puts a keyword's output into the map, row or data set that a variable holds. */
export async function fillResultMap(name: string, payload: JsonObject, { scope, execution }: Context): Promise<void> {
  const variable = scope.get(name);
  const target = unwrapped(variable ?? null);
  const cells = cellsOf(payload);
  if (target instanceof Map) {
    for (const [key, text] of cells) target.set(key, text);
    return;
  }
  const { DataSet, Row } = await loadDataSources();
  if (target instanceof DataSet) {
    const lists = Object.values(payload).filter((value) => Array.isArray(value));
    const rows = [...lists.flat().flatMap((item) => (isObject(item) ? cellsOf(item) : [])), cells];
    for (const row of rows) if (row.size > 0) target.addRow(new Map<Value, Value>(row));
  } else if (target instanceof Row) {
    for (const [column, text] of cells) {
      target.set(column, text);
      // A column that is new would be there by now.
      if (!target.has(column))
        execution.warn(
          `The output '${column}' has overwritten a column whose name differs only in letter case or spaces.`,
        );
    }
  } else {
    const found = variable === undefined ? 'not set' : describe(target);
    throw new InputError('BAD_RESULT_MAP', `'resultMap' needs a map, a row or a data set, but '${name}' is ${found}.`);
  }
  await execution.data.writing();
}

/** The single values, as text. */
function cellsOf(object: Record<string, unknown>): Map<string, string> {
  const singles = Object.entries(object).filter(([, value]) => typeof value !== 'object');
  return new Map(singles.map(([key, value]) => [key, String(value)]));
}

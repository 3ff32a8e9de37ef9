import type { FieldsOf } from '@stride/automation-package';
import type { Value } from '@stride/expressions';
import { loadDataSources } from '../run-data.ts';
import type { Status } from '../status.ts';
import type { Step } from '../step.ts';
import { ProtectedDataSet } from '../variables/protected.ts';

/** Declares a cursor on the parent, which closes it when it ends. */
export async function runDataSet({ item, dataSource, resetAtEnd }: FieldsOf<'dataSet'>, step: Step): Promise<Status> {
  const { data } = step.context.execution;
  const { DataSet } = await loadDataSources();
  const { source, isProtected } = await data.open(dataSource, step.context);
  (step.parent.step ?? step).own(source);
  const onItem = isProtected ? (value: Value) => data.protect(item, value) : undefined;
  const dataSet = new DataSet(source, { resetAtEnd, onItem });
  step.parent.scope.declare(item, isProtected ? new ProtectedDataSet(item, dataSet) : dataSet);
  return 'PASSED';
}

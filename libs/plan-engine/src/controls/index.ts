import type { Control, FieldsOf, NodeOf } from '@stride/automation-package';
import type { Status } from '../status.ts';
import type { Step } from '../step.ts';
import { runAssert } from './assert.ts';
import { runCase, runIf, runSwitch } from './branches.ts';
import { runCallKeyword } from './call-keyword.ts';
import { runCallPlan, runPlaceholder } from './call-plan.ts';
import { runCheck } from './check.ts';
import { runReturn } from './composite.ts';
import { runDataSet } from './data-set.ts';
import { runEcho } from './echo.ts';
import { runExport } from './export.ts';
import { runFailure } from './failure.ts';
import { runFor, runForEach } from './for-each.ts';
import { runPerformanceAssert } from './performance-assert.ts';
import { runRetryIfFails } from './retry-if-fails.ts';
import { runScript } from './script.ts';
import { runSequence } from './sequence.ts';
import { runSession, runTestCase } from './sessions.ts';
import { runSet } from './set.ts';
import { runSleep } from './sleep.ts';
import { runSynchronized } from './synchronized.ts';
import { runTestScenario, runTestSet } from './test-set.ts';
import { runThreadGroup } from './thread-group.ts';
import { runWhile } from './while.ts';

/** A control's own work. It gets its fields computed, and what it throws is a technical error of its step. */
type Runner<Name extends Control> = (
  fields: FieldsOf<Name>,
  step: Step,
  node: NodeOf<Name>,
) => Status | Promise<Status>;

export const CONTROL_RUNNERS: { [Name in Control]: Runner<Name> } = {
  assert: runAssert,
  callKeyword: runCallKeyword,
  callPlan: runCallPlan,
  case: runCase,
  check: runCheck,
  dataSet: runDataSet,
  echo: runEcho,
  export: runExport,
  failure: runFailure,
  for: runFor,
  forEach: runForEach,
  if: runIf,
  performanceAssert: runPerformanceAssert,
  placeholder: runPlaceholder,
  retryIfFails: runRetryIfFails,
  return: runReturn,
  script: runScript,
  sequence: runSequence,
  session: runSession,
  set: runSet,
  sleep: runSleep,
  switch: runSwitch,
  synchronized: runSynchronized,
  testCase: runTestCase,
  testScenario: runTestScenario,
  testSet: runTestSet,
  threadGroup: runThreadGroup,
  while: runWhile,
};

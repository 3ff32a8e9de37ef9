import type { FieldsOf } from '@stride/automation-package';
import type { Status } from '../status.ts';
import type { Step } from '../step.ts';
import { ownSession } from './sessions.ts';

const MS_PER_UNIT = { ms: 1, s: 1000, m: 60_000 };

export async function runSleep({ duration, unit, releaseTokens }: FieldsOf<'sleep'>, step: Step): Promise<Status> {
  const { waits } = step.context;
  step.details = `${duration} ${unit}`;
  if (releaseTokens) await ownSession(step.context)?.releaseTokens();
  await waits.pause(duration * MS_PER_UNIT[unit]);
  return waits.isOver ? 'INTERRUPTED' : 'PASSED';
}

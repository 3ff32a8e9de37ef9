import { flag, text } from '@stride/config';
import type { Path, Position, Source } from '@stride/config';
import * as z from 'zod';
import { once } from '../once.ts';
import { fieldsOf } from './shapes.ts';

export const scheduleSchema = once(() =>
  z.strictObject({
    name: text,
    cron: text,
    planName: text,
    active: flag.default(true),
    cronExclusions: z.array(text).default([]),
    executionParameters: z.record(z.string(), text).default({}),
    assertionPlanName: text.optional(),
  }),
);

export type Schedule = z.output<ReturnType<typeof scheduleSchema>> & { position: Position };

export function readSchedule(source: Source, value: unknown, path: Path): Schedule | undefined {
  const given = fieldsOf(source, value, path, ['name', 'planName', 'executionParameters']);
  const fields = source.check(scheduleSchema(), given, path);
  return fields && { ...fields, position: source.positionOf(path) };
}

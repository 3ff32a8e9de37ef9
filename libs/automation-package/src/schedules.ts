import { flag, text } from '@stride/config';
import type { Path, Position, YamlSource } from '@stride/config';
import { isObject } from '@stride/protocol';
import * as z from 'zod';
import { fieldsOf } from './reading.ts';

const schedule = z.strictObject({
  name: text,
  cron: text,
  planName: text,
  active: flag.default(true),
  cronExclusions: z.array(text).default([]),
  executionParameters: z.record(z.string(), text).default({}),
  assertionPlanName: text.optional(),
});

export type Schedule = z.output<typeof schedule> & { position: Position };

export function readSchedule(source: YamlSource, value: unknown, path: Path): Schedule | undefined {
  const fields = source.check(schedule, isObject(value) ? fieldsOf(source, value, path) : value, path);
  return fields && { ...fields, position: source.positionOf(path) };
}

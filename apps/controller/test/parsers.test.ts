import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Receiver, Sender } from 'ws';
import { splitBinaryMessages } from '../src/live/fragments.ts';
import { readExecutionParameters } from '../src/rest/execution-parameters.ts';
import { Timetable } from '../src/schedules/cron.ts';

test('however frames are cut, each binary fragment arrives at once, and text and pings as they were', () => {
  const fragment = fc
    .oneof(fc.nat(200), fc.constantFrom(125, 126, 65_535, 65_536))
    .map((size) => Buffer.alloc(size, 0x82));
  const message = fc.record({
    isText: fc.boolean(),
    fragments: fc.array(fragment, { minLength: 1, maxLength: 4 }),
    ping: fc.boolean(),
  });
  fc.assert(
    fc.property(
      fc.array(message, { maxLength: 4 }),
      fc.array(fc.integer({ min: 1, max: 9_000 }), { minLength: 1 }),
      (messages, cuts) => {
        const frame = (data, opcode, fin) =>
          Sender.frame(Buffer.from(data), { fin, opcode, mask: true, readOnly: false, rsv1: false });
        const frames = messages.flatMap(({ isText, fragments, ping }) =>
          fragments.flatMap((data, index) => [
            ...frame(
              isText ? Buffer.alloc(data.length, 'a') : data,
              index > 0 ? 0 : isText ? 1 : 2,
              index === fragments.length - 1,
            ),
            ...(ping ? frame('ping', 9, true) : []),
          ]),
        );
        const [bytes, split, received] = [Buffer.concat(frames), splitBinaryMessages(), []];
        const receiver = new Receiver({ isServer: true }).on('message', (data, isBinary) =>
          received.push([isBinary, data.length]),
        );
        for (let at = 0, turn = 0; at < bytes.length; turn++) {
          const chunk = bytes.subarray(
            at,
            (at += turn < 40 ? 1 + (cuts[turn % cuts.length] % 5) : cuts[turn % cuts.length] + 50),
          );
          split(chunk);
          receiver.write(chunk);
        }
        const sizesOf = ({ isText, fragments }) =>
          isText ? [[false, Buffer.concat(fragments).length]] : fragments.map(({ length }) => [true, length]);
        expect(received).toEqual(messages.flatMap(sizesOf));
      },
    ),
    { seed: 1 },
  );
});

// 1 March 2024 was a Friday.
test.for([
  ['0 0/5 * * * ?', [2024, 2, 1, 12, 5]],
  ['0 15 10 ? * 2', [2024, 2, 4, 10, 15]],
  ['0 15 10 ? * MON-WED', [2024, 2, 4, 10, 15]],
  ['0 0 22-2 * * ?', [2024, 2, 1, 22, 0]],
  ['0 0 23-3/2 2 * ?', [2024, 2, 2, 1, 0]],
  ['0 0 8 1 nov-feb ?', [2024, 10, 1, 8, 0]],
  ['0 0 8 L-2 * ?', [2024, 2, 29, 8, 0]],
  ['0 0 8 ? * L', [2024, 2, 2, 8, 0]],
  ['0 0 8 L * ?', [2024, 2, 31, 8, 0]],
  ['0 0 8 ? * 6#3', [2024, 2, 15, 8, 0]],
  ['0 0 8 2W * ?', [2024, 3, 2, 8, 0]],
  ['0 0 0 1 JAN ? 2026', [2026, 0, 1, 0, 0]],
])('the Quartz expression %s is next due at %j', ([cron, expected]) => {
  expect(
    new Date(new Timetable({ cron, cronExclusions: [] }).nextAfter(new Date(2024, 2, 1, 12, 1).getTime())),
  ).toEqual(new Date(...expected));
});

test("Step's execution parameters are read, and a filter that is not understood is refused", () => {
  const named = (kind, fields) => ({ class: `step.core.plans.filters.${kind}`, id: 'ignored', ...fields });
  const planFilters = [
    named('PlanByIncludedCategoriesFilter', { includedCategories: ['Smoke'] }),
    named('PlanByExcludedNamesFilter', { excludedNames: ['A'] }),
  ];
  const given = {
    mode: 'RUN',
    customParameters: { 'a\\\\u002eb': 1 },
    userID: null,
    wrapIntoTestSet: true,
    numberOfThreads: null,
    planFilter: named('PlanMultiFilter', { planFilters }),
  };
  expect(readExecutionParameters(JSON.stringify(given))).toEqual({
    filters: { includeCategories: ['Smoke'], excludePlans: ['A'] },
    parameters: { 'a.b': '1' },
    wrapThreads: 1,
  });
  expect(() => readExecutionParameters(JSON.stringify({ planFilter: named('PlanByMoonFilter') }))).toThrow(
    'PlanByMoonFilter is unknown',
  );
  expect(() => readExecutionParameters('{"mode": "SIMULATION"}')).toThrow("'mode'");
});

test.for([
  ['* * 22-2 * * ?', [2024, 2, 1, 1, 30], [2024, 2, 1, 3, 0]],
  ['* * * L-2 * ?', [2024, 2, 29, 0, 0], [2024, 2, 31, 8, 0]],
])('the exclusion %s covers %j and not %j', ([exclusion, ...moments]) => {
  const timetable = new Timetable({ cron: '0 * * * * ?', cronExclusions: [exclusion] });
  expect(moments.map((moment) => timetable.isExcluded(new Date(...moment).getTime()))).toEqual([true, false]);
});

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readClassFile } from '../src/java/class-file.ts';
import { classOf } from './class-of.ts';

const SEEDED = { seed: 9, numRuns: 200 };
const anyText = fc.string({ unit: 'binary', maxLength: 20 });

test('texts, numbers and lists of annotations come back as they were written', () => {
  const elements = fc.record({ name: anyText, timeout: fc.integer(), routing: fc.array(anyText, { maxLength: 4 }) });
  fc.assert(
    fc.property(anyText, elements, (method, written) => {
      const bytes = classOf('a/B', { [`m${method}`]: { Other: { on: true, inner: { a: 1 } }, Marker: written } });
      const { name, methods } = readClassFile(bytes);
      expect([name, methods[0].name]).toEqual(['a/B', `m${method}`]);
      expect(methods[0].annotations.get('Marker')).toEqual(written);
    }),
    { ...SEEDED, examples: [['\0\n', { name: 'Grüße 🛒\0', timeout: -1, routing: [] }]] },
  );
});

test("a compiler's bridge method is left out", () => {
  const { methods } = readClassFile(classOf('B', { real: { Marker: {} }, bridge: { flags: 0x1041, Marker: {} } }));
  expect(methods.map(({ name }) => name)).toEqual(['real']);
});

test('a file that is cut anywhere is refused', () => {
  const bytes = classOf('a/B', { m: { Marker: { name: 'x', routing: ['a', 'b'] } } });
  for (let length = 0; length < bytes.length; length++)
    expect(() => readClassFile(bytes.subarray(0, length))).toThrow('it ends too early');
});

test('a changed byte gives a class or one of our own messages', () => {
  const bytes = classOf('a/B', { m: { Marker: { name: 'x', routing: ['a', 'b'] } } });
  fc.assert(
    fc.property(fc.nat(bytes.length - 1), fc.nat(255), (at, byte) => {
      let outcome = 'it is a class';
      try {
        readClassFile(Buffer.from(bytes).fill(byte, at, at + 1));
      } catch (error) {
        outcome = error.message;
      }
      expect(outcome).toMatch(/^it /);
    }),
    SEEDED,
  );
});

test('deep nesting is refused before the stack runs out', () => {
  const deep = Array.from({ length: 150 }).reduce((inner) => [inner], []);
  expect(() => readClassFile(classOf('B', { m: { Marker: { deep } } }))).toThrow('nested more than 100 deep');
});

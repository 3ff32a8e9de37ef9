import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compileJavaPattern } from '../src/index.ts';

test.for([
  ['linux', 'linux', 'linux2'],
  ['linux|mac', 'mac', 'macos'],
  ['(?i)linux', 'LINUX', 'unix'],
  ['\\Qa.b\\E+', 'a.bb', 'axb'],
  ['\\p{Alpha}+[\\p{Digit}_]', 'ab_', 'é1'],
  ['a.b', 'a-b', 'a\nb'],
  ['(?s)a.b', 'a\nb', 'ab'],
  ['(?!.*error).*', 'all fine', 'an error'],
  ['(?i)(?=.*a)\\w+\\-1', 'BA-1', 'B-1'],
  ['(\\w)\\1', 'aa', 'ab'],
  ['\\u00e9\\h]', 'é ]', 'e ]'],
])('%s matches the whole of %j and not %j', async ([pattern, good, bad]) => {
  const matches = await compileJavaPattern(pattern);
  expect([matches(good), matches(bad), matches(good)]).toEqual([true, false, true]);
});

test.for(['(', '[a-z&&[^b]]', 'a++', '\\p{javaLowerCase}'])('%s is refused, not misread', async (pattern) => {
  await expect(compileJavaPattern(pattern)).rejects.toMatchObject({
    code: 'BAD_PATTERN',
    message: expect.stringContaining(pattern),
  });
});

test('a pattern that makes backtracking explode is answered', async () => {
  expect((await compileJavaPattern('(a+)+b'))('a'.repeat(5_000))).toBe(false);
});

test('any quoted text matches itself and nothing longer, in both engines', async () => {
  const texts = fc.string({ unit: 'grapheme' }).filter((text) => !text.includes('\\E'));
  await fc.assert(
    fc.asyncProperty(
      fc.oneof(texts, fc.stringMatching(/^[ -D[-~]*$/)),
      fc.constantFrom('', '(?!\\d{99})'),
      async (text, prefix) => {
        const matches = await compileJavaPattern(`${prefix}\\Q${text}\\E`);
        return matches(text) && !matches(`${text}x`);
      },
    ),
    { seed: 1, numRuns: 300 },
  );
});

test('a pattern that needs backtracking is stopped when it runs away', async () => {
  const matches = await compileJavaPattern('(?=a)(a+)+');
  expect(matches('aaa')).toBe(true);
  expect(() => matches(`${'a'.repeat(60)}!`)).toThrow("The pattern '(?=a)(a+)+' was stopped");
});

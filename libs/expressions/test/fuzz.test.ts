import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseExpression } from '../src/expression.ts';
import { ExpressionError, parseJson, printJson } from '../src/index.ts';
import { evaluate, outcomeOf, readTable } from './harness.ts';

const SEEDED = { seed: Number(process.env.FUZZ_SEED ?? 7), numRuns: Number(process.env.FUZZ_RUNS ?? 5000) };
const folder = path.join(import.meta.dirname, 'groovy');
const SOURCES = fs
  .readdirSync(folder)
  .filter((name) => name.endsWith('.txt'))
  .flatMap((name) => readTable(path.join(folder, name)).map(([source]) => source.replaceAll('⏎', '\n')));
const tokensOf = (source) => source.match(/\w+|\s+|[-+*=<>!?.&|~:]+|[^]/g);
const token = fc.constantFrom(...new Set(SOURCES.flatMap(tokensOf)));

/** A sound source with a few tokens replaced, added or removed. */
const mutate = (sources) =>
  fc
    .tuple(
      fc.constantFrom(...sources),
      fc.array(fc.tuple(fc.nat(), fc.nat(2), fc.array(token, { maxLength: 2 })), { minLength: 1, maxLength: 2 }),
    )
    .map(([source, changes]) => {
      const tokens = tokensOf(source);
      for (const [at, removed, added] of changes) tokens.splice(at % (tokens.length + 1), removed, ...added);
      return tokens.join('');
    });

test('any text is parsed, or refused with a place inside it', () => {
  const texts = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.array(token).map((tokens) => tokens.join('')),
    mutate(SOURCES),
  );
  fc.assert(
    fc.property(texts, (source) => {
      try {
        parseExpression(source);
      } catch (error) {
        if (!(error instanceof ExpressionError) || !(error.offset >= 0 && error.offset <= source.length)) throw error;
      }
    }),
    SEEDED,
  );
});

test('whatever parses gives a value or an error that was foreseen', () => {
  const ending = mutate(SOURCES).filter((source) => !/while|for|times|upto|downto|\d{6}|1e\d/.test(source));
  fc.assert(
    fc.property(
      ending,
      (source) => !/undefined|\[object|NaN(?![DF])|\.\d+$/.test(outcomeOf(source).replace(/'.*'|<.*>/, '')),
    ),
    SEEDED,
  );
});

test('any text survives being written as a literal', () => {
  const quoted = (text) =>
    text
      .replace(/[\\'"$]/g, '\\$&')
      .replaceAll('\n', '\\n')
      .replaceAll('\r', '\\r');
  fc.assert(
    fc.property(
      fc.string({ unit: fc.oneof(fc.constantFrom(...'\\\'"${}/\n'), fc.string({ unit: 'binary', maxLength: 1 })) }),
      (text) => {
        expect(evaluate(`['${quoted(text)}', "${quoted(text)}", "\${'${quoted(text)}'}"]`)).toEqual([text, text, text]);
      },
    ),
    { ...SEEDED, numRuns: 500 },
  );
});

test('any JSON survives being read and printed', () => {
  fc.assert(
    fc.property(fc.json(), (json) => {
      expect(JSON.parse(printJson(parseJson(json)))).toEqual(JSON.parse(json));
    }),
    { ...SEEDED, numRuns: 500 },
  );
});

import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Counts } from '../src/counts.ts';
import { readResults } from '../src/jmeter/results.ts';
import { propertiesFile, withVariables } from '../src/jmeter/test-plan.ts';
import { K6Output } from '../src/k6/output.ts';
import { eachLine } from '../src/lines.ts';
import { Samples } from '../src/samples.ts';

const SEEDED = { seed: 9, numRuns: 200 };
const anyText = fc.string({ unit: 'grapheme' });

/** The text as a stream whose chunks may end inside a character. */
function chunked(text, size) {
  const bytes = Buffer.from(text);
  const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
    bytes.subarray(n * size, (n + 1) * size),
  );
  return Readable.from(chunks, { objectMode: false });
}

test('lines are the same however the stream is cut', () =>
  fc.assert(
    fc.asyncProperty(fc.array(anyText), fc.integer({ min: 1, max: 20 }), async (lines, size) => {
      const read = [];
      await eachLine(chunked(lines.map((line) => `${line}\r\n`).join(''), size), (line) => read.push(line));
      expect(read).toEqual(lines);
    }),
    SEEDED,
  ));

test("JMeter's results are read whatever their text, without their sub-samples", () => {
  const escape = (text) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
  const sample = fc.record({ label: anyText, durationMs: fc.nat(), errorCount: fc.nat(1) }, { noNullPrototype: true });
  return fc.assert(
    fc.asyncProperty(fc.array(sample), fc.integer({ min: 1, max: 300 }), async (samples, size) => {
      const elements = samples.map(
        ({ label, durationMs, errorCount }) =>
          `<httpSample t="${durationMs}" ts="5" s="${!errorCount}" lb="${escape(label)}" rc="200" ec="0">
            <httpSample t="1" lb="inner"><method>PUT</method></httpSample>
            <method class="java.lang.String">GET</method><queryString>&#x0;&#xd800;</queryString>
            <java.net.URL>http://h/?a&amp;b</java.net.URL>
          </httpSample>`,
      );
      const read = [];
      await readResults(chunked(`<testResults>${elements.join('')}</testResults>`, size), (one) => read.push(one));
      const common = { beginMs: 5, responseCode: '200', httpMethod: 'GET', url: 'http://h/?a&b' };
      expect(read).toEqual(samples.map((one) => ({ ...one, ...common })));
    }),
    { ...SEEDED, numRuns: 60 },
  );
});

test('a variable adds nothing to a test plan but its own encoded text', () => {
  const [start, own, end] = [
    '<jmeterTestPlan><!-- <hashTree> --><hashTree><TestPlan/><hashTree>',
    '<A>Grüße</A><hashTree><B/><hashTree /></hashTree>',
    '</hashTree><WorkBench/><hashTree></hashTree></hashTree></jmeterTestPlan>',
  ];
  fc.assert(
    fc.property(anyText, (value) => {
      const xml = withVariables(Buffer.from(start + own + end), new Map([['name', value]])).toString();
      expect(xml.split(/<Arguments .*?<\/Arguments><hashTree\/>/)).toEqual([start, own, end]);
      const [, encoded, plain] = /"Argument.value">(?:\$\{__urldecode\(([\w.*%+-]+)\)\}|([\w.-]*))</.exec(xml);
      expect(plain ?? decodeURIComponent(encoded.replaceAll('+', ' '))).toBe(value);
      expect(propertiesFile([[value, value]]).toString()).toMatch(
        /^([\w.-]|\\u[\da-f]{4})*=([\w.-]|\\u[\da-f]{4})*\n$/,
      );
    }),
    SEEDED,
  );
});

test('what k6 prints beside its samples is passed on, even if it is JSON', () =>
  fc.assert(
    fc.property(fc.oneof(anyText, fc.json()), (line) => {
      const printed = [];
      const output = new K6Output((text) => printed.push(text));
      output.readResult(line);
      output.readLog(line);
      expect(printed).toEqual([`${line}\n`, `${line}\n`]);
    }),
    SEEDED,
  ));

test('past the limit, measures are spread over the run and keep its extremes, and the totals stay exact', () => {
  const samples = new Samples(2_000);
  for (let n = 0; n < 100_000; n++)
    samples.add({ label: n === 777 ? 'rare' : 'common', beginMs: n, durationMs: n, errorCount: Number(n % 10 === 0) });
  const warnings = [];
  const { payload, measures } = samples.result((message) => warnings.push(message));
  expect(measures.length).toBeLessThanOrEqual(2_003);
  const standFor = (some) => some.reduce((sum, { data }) => sum + (data.$standsFor ?? 1), 0);
  expect([standFor(measures), standFor(measures.filter(({ status }) => status === 'FAILED'))]).toEqual([
    100_000, 10_000,
  ]);
  expect([measures[0].duration, measures.at(-1).duration]).toEqual([0, 99_999]);
  expect(Math.abs(measures[1_000].duration - 50_000)).toBeLessThan(8_000);
  expect(measures.filter(({ name }) => name === 'rare')).toHaveLength(1);
  expect(payload.samples).toHaveLength(1_000);
  expect(payload.labels[0]).toMatchObject({ label: 'common', count: 99_999, errorCount: 10_000, max: 99_999 });
  expect(warnings).toEqual([expect.stringContaining('Of 100000 samples')]);
});

test('names without end are counted together', () => {
  const [samples, counts] = [new Samples(), new Counts()];
  for (let n = 0; n < 1_500; n++) {
    samples.add({ label: `/item/${n}`, beginMs: 0, durationMs: 1, errorCount: 0 });
    counts.add(`/item/${n}`);
  }
  expect(samples.result(expect.unreachable).payload.labels.at(-1)).toMatchObject({ label: '(others)', count: 500 });
  expect(counts.describe('Failed')).toMatch(/^Failed: \/item\/0 \(1\), .*\/item\/19 \(1\), \(others\) \(1480\)$/);
});

import { inspect } from 'node:util';
import { gunzipSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { strFromU8, strToU8, unzipSync, zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { maskFile, Secrets } from '../src/index.ts';

function secretsOf(values) {
  const secrets = new Secrets();
  for (const [name, value] of Object.entries(values)) secrets.addParameter(name, value);
  return secrets;
}

test.for([
  [{ a: 'hunter2' }, 'xhunter2hunter2y', 'x***a******a***y'],
  [{ a: 'abcd', b: 'abcdef' }, 'abcdef abcde', '***b*** ***a***e'],
  [{ a: 'abcdef', b: 'defghi' }, '<abcdefghi>', '<***a***>'],
  [{ a: '42' }, '42, 142, 420, a42 and "x\\n42"', '***a***, 142, 420, a42 and "x\\n***a***"'],
  [{ a: '{\n  "key": "zebra"\n}' }, '{ 1: "key": "zebra" }', '{ 1: ***a*** }'],
  [{ a: '', b: ' ' }, 'a b', 'a b'],
  [{ a: 'p&ss wörd/1' }, 'p%26ss+w%C3%B6rd%2F1 p&amp;ss wörd/1 p&ss w\\u00f6rd/1', '***a*** ***a*** ***a***'],
])('with %j, %j becomes %j', ([values, text, masked]) => {
  expect(secretsOf(values).mask(text)).toBe(masked);
});

test('a value is found in a Basic header, whatever the length of the user', () => {
  const secrets = secretsOf({ pw: 'correct horse' });
  for (const user of ['a', 'ab', 'abc'])
    expect(secrets.mask(btoa(`${user}:correct horse`))).toMatch(/^.{2,7}\*\*\*pw\*\*\*.{0,4}$/);
});

test('text in any common encoding is masked, and binary data keeps its length', () => {
  const secrets = secretsOf({ a: 'zebra' });
  expect(secrets.maskBytes(Buffer.from('é zebra', 'latin1')).toString('latin1')).toBe('é ***a***');
  expect(secrets.maskBytes(Buffer.from('\uFEFFa zebra', 'utf16le')).toString('utf16le')).toBe('\uFEFFa ***a***');
  const image = Buffer.from('\xff\0zebra', 'latin1');
  expect(secrets.maskBytes(image)).toBe(image);
  const dump = (text) =>
    Buffer.concat([Buffer.of(0xff, 0), Buffer.from(text), Buffer.of(1), Buffer.from(text, 'utf16le')]);
  expect(secretsOf({ a: 'giraffe' }).maskBytes(dump('a giraffe!'))).toEqual(dump('a *******!'));
  expect(String(secretsOf({ a: 'Zürich-1' }).maskBytes(Buffer.from('\0Zürich-1.')))).toBe('\0*********.');
});

test('a value is masked inside archives, and one without any is left as it is', async () => {
  const secrets = secretsOf({ pw: 'giraffe' });
  const zipOf = (text) =>
    Buffer.from(
      zipSync({ [`logs/${text}.txt`]: strToU8(text.repeat(3)), 'net.har.gz': new Uint8Array(gzipSync(text)) }),
    );
  const masked = unzipSync(await maskFile(zipOf('giraffe'), secrets));
  expect(strFromU8(masked['logs/***pw***.txt'])).toBe('***pw***'.repeat(3));
  expect(String(gunzipSync(masked['net.har.gz']))).toBe('***pw***');
  const clean = zipOf('okapi 42 ');
  secrets.add('id', '42');
  expect(await maskFile(clean, secrets)).toBe(clean);
  expect(String(await maskFile(Buffer.from('PK\x03\x04\0giraffe'), secrets))).toBe('PK\x03\x04\0*******');
  const nested = [1, 2, 3, 4, 5, 6].reduce((inner) => gzipSync(inner), Buffer.from('giraffe'));
  expect(String(await maskFile(nested, secrets))).toMatch(/^This archive is withheld/);
});

test('each of many values is found, and none that is only like them', () => {
  const secrets = new Secrets();
  const pins = Array.from({ length: 50_000 }, (_, index) => `pin${100_000 + index}`);
  for (const [index, pin] of pins.entries()) if (index % 2) secrets.add('pin', pin);
  expect(secrets.mask(pins.join())).toBe(pins.map((pin, index) => (index % 2 ? '***pin***' : pin)).join());
});

test('no way of printing a value shows any of its words', () => {
  const glue = fc.string({ unit: fc.constantFrom(...`"'\\/&<%+ é\t\n\r😀\``), minLength: 1, maxLength: 4 });
  const printers = [
    (text) => text,
    (text) => JSON.stringify({ text }),
    (text) => JSON.stringify(JSON.stringify({ text })),
    (text) => inspect({ text }),
    (text) => inspect({ text }, { breakLength: 5 }),
    (text) => encodeURIComponent(text),
    (text) => text.replace(/\r\n?|\n/g, '\r\nINFO '),
  ];
  fc.assert(
    fc.property(glue, glue, glue, (first, second, third) => {
      const value = `zebra${first}tiger${second}koala${third}`;
      const secrets = secretsOf({ a: value });
      for (const print of printers) expect(secrets.mask(print(value))).not.toMatch(/zebra|tiger|koala/);
    }),
    { seed: 1, numRuns: 1_000 },
  );
});

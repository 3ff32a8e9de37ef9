import { items, mapOf, setOf } from '../values/collections.ts';
import { any, flag, int, map, Methods, optional, parameter, rest, text, textOrNull } from '../values/methods.ts';
import { concat, joinTexts, show, toText } from '../values/text.ts';
import type { Value } from '../values/value.ts';
import { bytes, charset, encodingClasses } from './bytes.ts';
import { dateClasses } from './date-classes.ts';
import { exceptionClasses } from './exceptions.ts';
import { format } from './format.ts';
import { JavaClass, JavaObject } from './java-class.ts';
import { regexOf } from './java-regex.ts';
import { jsonClasses } from './json-classes.ts';
import { shuffle } from './lists.ts';
import { numberClasses } from './number-classes.ts';
import { Pattern } from './patterns.ts';
import { randomClasses } from './random.ts';

let classes: Map<string, JavaClass> | undefined;

/** By its simple or its full name. None needs an import. */
export function classNamed(name: string): JavaClass | undefined {
  classes ??= new Map(
    [basicClasses, numberClasses, randomClasses, dateClasses, jsonClasses, encodingClasses, exceptionClasses]
      .flatMap((make) => make())
      .flatMap((each) => [each.typeName, `${each.packageName}.${each.typeName}`].map((key) => [key, each] as const)),
  );
  return classes.get(name);
}

interface Builder {
  text: string;
  self: Value;
}

const BUILDER_METHODS = new Methods<Builder>((define) => {
  define('toString', [], (builder) => builder.text);
  define('length size', [], (builder) => builder.text.length);
  define('append leftShift', [any], (builder, added) => {
    builder.text = concat(builder.text, toText(added));
    return builder.self;
  });
});

function newBuilder(start: string): Value {
  const builder: Builder = { text: start, self: null };
  return (builder.self = new JavaObject('StringBuilder', BUILDER_METHODS, builder));
}

function basicClasses(): JavaClass[] {
  const list = parameter((value) => (Array.isArray(value) ? value : undefined));
  const each = (names: string, make: (name: string) => JavaClass) => names.split(' ').map(make);
  return [
    new JavaClass('java.lang.String', (define) => {
      define('new', [optional(text)], (_, value = '') => value);
      define('new', [bytes, charset], (_, { buffer }, encoding) => buffer.toString(encoding));
      define('valueOf', [any], (_, value) => toText(value));
      define('format', [text, rest], (_, template, args) => format(template, args));
      define('join', [text, items], (_, separator, parts) => joinTexts(parts, show, separator));
      define('join', [text, rest], (_, separator, parts) => joinTexts(parts, show, separator));
    }),
    new JavaClass(
      'java.lang.Boolean',
      (define) => {
        define('new valueOf parseBoolean', [textOrNull], (_, value) => value?.toLowerCase() === 'true');
        define('new valueOf', [flag], (_, value) => value);
        define('toString', [flag], (_, value) => String(value));
      },
      { TRUE: true, FALSE: false },
    ),
    new JavaClass('java.lang.System', (define) => {
      define('currentTimeMillis', [], () => BigInt(Date.now()));
      define('nanoTime', [], () => process.hrtime.bigint());
      define('lineSeparator', [], () => '\n');
    }),
    ...each(
      'StringBuilder StringBuffer',
      (name) =>
        new JavaClass(`java.lang.${name}`, (define) =>
          define('new', [optional(text)], (_, start = '') => newBuilder(start)),
        ),
    ),
    ...each(
      'ArrayList LinkedList',
      (name) =>
        new JavaClass(`java.util.${name}`, (define) => {
          define('new', [optional(items)], (_, start = []) => [...start]);
          define('new', [int], () => []);
        }),
    ),
    ...each(
      'HashMap LinkedHashMap',
      (name) =>
        new JavaClass(`java.util.${name}`, (define) =>
          define('new', [optional(map)], (_, start) => mapOf(start ?? [])),
        ),
    ),
    ...each(
      'HashSet LinkedHashSet',
      (name) =>
        new JavaClass(`java.util.${name}`, (define) =>
          define('new', [optional(items)], (_, start = []) => setOf(start)),
        ),
    ),
    ...each(
      'java.lang.Object java.lang.Number java.util.Collection java.util.Map',
      (name) => new JavaClass(name, () => {}),
    ),
    new JavaClass('java.util.List', (define) => define('of', [rest], (_, all) => all)),
    new JavaClass('java.util.Set', (define) => define('of', [rest], (_, all) => setOf(all))),
    new JavaClass('java.util.Arrays', (define) =>
      define('asList', [rest], (_, all) => (all.length === 1 && Array.isArray(all[0]) ? [...all[0]] : all)),
    ),
    new JavaClass('java.util.Collections', (define) => define('shuffle', [list], (_, all) => shuffle(all) && null)),
    new JavaClass('java.util.regex.Pattern', (define) => {
      define('compile', [text], (_, pattern) => new Pattern(pattern));
      define('matches', [text, text], (_, pattern, subject) => regexOf(pattern).matchWhole(subject) !== null);
      define('quote', [text], (_, literal) => `\\Q${literal.replaceAll('\\E', '\\E\\\\E\\Q')}\\E`);
    }),
    new JavaClass('java.util.regex.Matcher', (define) =>
      define('quoteReplacement', [text], (_, literal) => literal.replace(/[\\$]/g, '\\$&')),
    ),
  ];
}

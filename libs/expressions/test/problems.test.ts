import { describe, expect, test } from 'vitest';
import { parseExpression } from '../src/expression.ts';
import { evaluate } from './harness.ts';

function errorOf(run) {
  try {
    run();
  } catch (error) {
    return error;
  }
  throw new Error('It did not fail');
}

/** In a source, ‸ marks the place that the error must point to. */
const expectError = (run, code) => (marked, problem) => {
  const error = errorOf(() => run(marked.replace('‸', '')));
  expect(error.problem).toContain(problem);
  expect([error.code, error.offset]).toEqual([code, marked.indexOf('‸')]);
};

describe('without running it', () => {
  test.each([
    ['1 +‸', 'Expected a value, but the expression ends'],
    ['f.g(1, 2‸', "Expected ',' or ')'"],
    ["'a' + ‸'b", "never closed with '"],
    ['1 ‸/* a', 'comment is never closed'],
    ["'a‸\\d'", 'Write \\\\d'],
    ['"cost: ‸$5"', 'Write \\$'],
    ['‸${host}/api', 'only inside double quotes'],
    ['‸{"a": 1}', 'Write a map as'],
    ['env == ‸“PROD”', 'Use straight quotes'],
    ["a.size() ‸= 'x'", 'To compare, write =='],
    ['a ==~ ‸/(a/', "The pattern '(a' is not valid"],
    ['"a${1 +‸}"', 'Expected a value'],
    ['[1].each { ‸break }', 'only inside a loop'],
  ])('%s is bad syntax', expectError(parseExpression, 'BAD_EXPRESSION'));

  test.each([
    ["new ‸org.json.JSONObject('{}')", "The class 'org.json.JSONObject'"],
    ["new ‸File('a').text", "The class 'File'"],
    ['‸java.nio.file.Files.exists(p)', "The class 'java.nio.file.Files'"],
    ['‸Calendar.getInstance()', "The class 'Calendar'"],
    ['import ‸groovy.sql.Sql', "The class 'groovy.sql.Sql'"],
    ['a as ‸char', "The class 'char'"],
    ["System.‸getenv('A')", 'System.getenv() is not supported'],
    ['Math.‸flor(1)', "Did you mean 'floor'?"],
    ['Integer.‸SIZE', 'Integer.SIZE'],
    ['‸sleep(5)', "Use the control 'sleep'"],
    ['‸Today()', "The function 'Today'"],
    ['‸class A {}', "'class'"],
    ['‸this.binding', "'this'"],
    ['a.map(‸x -> x)', 'A lambda'],
    ['a‸.&b', "The operator '.&'"],
    ['a ‸=== b', "The operator '==='"],
    ['hello ‸world', 'put it in quotes'],
  ])('%s is refused by name', expectError(parseExpression, 'UNSUPPORTED_EXPRESSION'));

  test('a message gives line and column, and quotes that line', () => {
    expect(() => parseExpression('def a = 1\na + * 2')).toThrow(
      "Expected a value, but found '*'. (at line 2, column 5 of: a + * 2)",
    );
  });

  test('methods that no type has are listed, unless the caller has them', () => {
    const unknown = parseExpression("a.trim().stream(); b.own(); c.getString('k')").unknownMethods(['own']);
    expect(unknown.map(({ problem, offset }) => [problem, offset])).toEqual([
      ['The method stream() is not supported.', 9],
    ]);
  });

  test('the variables that it reads are known', () => {
    const { variableNames } = parseExpression('def a = b; c = 1; d += c; "$e.f" + Math.abs(g.collect { it + a })');
    expect(variableNames.toSorted()).toEqual(['b', 'd', 'e', 'g']);
  });
});

describe('while it runs', () => {
  test.each([
    ['1 + ‸totl', "There is no variable 'totl'. Did you mean 'total'?"],
    ['‸region', "binding.hasVariable('region')"],
    ['‸context.getExecutionId()', "belongs to Step's server"],
    ['row.nope.‸size()', 'size() cannot be called, because the value before it is null'],
    ['env.‸toUppercase()', "Did you mean 'toUpperCase'?"],
    ["env.‸substring('a')", 'substring(String) is not supported on String'],
    ['env.‸length', 'write length()'],
    ["'10' ‸> 3", 'Convert the text with toInteger()'],
    ['tags.collect { it.‸toInteger() }', "'a' cannot be read as an Integer"],
    ['tags.‸sort { a, b -> a }', 'must give a number'],
    ["‸assert count == 4 : 'Too few'", 'Too few'],
    ["env.‸matches('a*+')", 'possessive'],
    ["try { env.‸execute() } catch (Throwable e) { 'hidden' }", 'execute() is not supported'],
  ])('%s fails there', expectError(evaluate, 'EXPRESSION_FAILED'));
});

describe('limits', () => {
  test.each([
    ['('.repeat(201) + '1' + ')'.repeat(201), 'nested more than 200 deep'],
    ['['.repeat(50_000), 'nested more than 200 deep'],
    ['"${'.repeat(50_000), 'nested more than 200 deep'],
    ['!'.repeat(50_000) + 'a', 'nested more than 200 deep'],
    ['1' + ' + 1'.repeat(50_000), 'more than 1000 operations'],
    ['a' + '.b()'.repeat(50_000), 'more than 1000 operations'],
    [`'${'a'.repeat(1_000_000)}'`, 'at most 1000000 characters'],
    ['1e999999999', 'at most 5000 digits'],
    ['2 ** 2000000000', 'at most 5000 digits'],
    ['def a = 3G; while (true) a *= a', 'at most 5000 digits'],
    ["'a' * 2000000000", 'at most 50000000 characters'],
    ["def s = 'a'; while (true) s += s", 'at most 50000000 characters'],
    ["''.padLeft(2000000000)", 'at most 50000000 characters'],
    ['(1..2000000000).toList()', 'at most 5000000 items'],
    ['def a = []; a[2000000000] = 1', 'at most 5000000 items'],
    ['def a = [1]; while (true) a += a', 'at most 5000000 items'],
    ["(1..999).collect { ('a' * 40000000).toUpperCase() }", 'MB of memory'],
    ['def f; f = { f() }; f()', 'nested too deeply'],
    ['def a = []; a << a; a.flatten()', 'nested too deeply'],
    ["('a' * 40 + '!') ==~ /(a+)+/", 'was stopped after 1 s'],
    ['while (true) { try { 1 } catch (Throwable e) { } finally { continue } }', 'was stopped after 5 s'],
  ])('case %# is stopped', (source, problem) => {
    expect(errorOf(() => evaluate(source)).problem).toContain(problem);
  });

  test.each([
    ['('.repeat(199) + '1' + ')'.repeat(199), 1],
    ['0' + ' + 1'.repeat(990), 990],
    ['def a = 0\n' + 'a += 1\n'.repeat(20_000), 20_000],
    ['(1..2000000000).size()', 2_000_000_000],
    ['1999999999 in 1..2000000000', true],
    ['(1..100000).collect { it % 1000 }.unique().size()', 1000],
    ['(1..60000).collect { [it % 30000, it % 2 * 0.5d] }.toSet().size()', 30_000],
    ['(1..60000).countBy { it % 30000 * 0.5 }[1.5]', 2],
    ['def s = [1.0, 2.0].toSet(); s.contains(3.0); s.remove(1.0); s << 3.0 << 3.0 << 2.00 << 1.0; s.size()', 4],
    ["('ab,' * 100000).replaceAll(/(a|b)+/, 'c').split(',').size()", 100_000],
  ])('case %# is within them', (source, value) => {
    expect(evaluate(source)).toBe(value);
  });
});

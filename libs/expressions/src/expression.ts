import { describeError } from '@stride/protocol';
import { ExpressionError } from './errors.ts';
import { LONGEST_SOURCE, startClock } from './limits.ts';
import { Compiler } from './run/compiler.ts';
import type { Run } from './run/compiler.ts';
import { compileNode } from './run/expressions.ts';
import { compileScript, compileStatement } from './run/statements.ts';
import { readScript } from './syntax/statements.ts';
import { Methods } from './values/methods.ts';
import type { Expression } from './values/value.ts';

/** Throws an `ExpressionError` for bad syntax, and for a class, function or construct that is not supported. */
export function parseExpression(source: string): Expression {
  const compiler = new Compiler(source, compileNode, compileStatement);
  if (source.length > LONGEST_SOURCE) compiler.fail(`An expression may have at most ${LONGEST_SOURCE} characters.`, 0);
  startClock();
  const code = compileScript(readScript(source), compiler);
  const { methodCalls } = compiler;
  return {
    source,
    variableNames: [...compiler.variableNames],
    unknownMethods: (hostMethods) =>
      methodCalls
        .filter(({ name }) => !hostMethods.includes(name) && !Methods.isKnown(name))
        .map(
          ({ name, at }) =>
            new ExpressionError('UNSUPPORTED_EXPRESSION', `The method ${name}() is not supported.`, source, at),
        ),
    evaluate(variables) {
      const run: Run = { variables, assigned: undefined, functions: undefined, at: 0 };
      startClock();
      try {
        return code({ run, cells: [], jump: undefined });
      } catch (cause) {
        const isTooDeep = cause instanceof RangeError && cause.message.includes('call stack');
        const problem = isTooDeep
          ? 'Calls or values are nested too deeply. Does something call or hold itself?'
          : describeError(cause);
        throw new ExpressionError('EXPRESSION_FAILED', problem, source, run.at, cause);
      }
    },
  };
}

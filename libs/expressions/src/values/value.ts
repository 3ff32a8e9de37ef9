import type { JsonValue } from '@stride/protocol';
import type { ExpressionError } from '../errors.ts';
import type { Decimal } from './decimal.ts';

/**
 * All that an expression can hold. No value is ever asked for a JavaScript property by a name from an expression,
 * which is why no expression can reach a prototype or a global.
 */
export type Value = null | boolean | string | Numeric | Value[] | Map<Value, Value> | Set<Value> | HostObject;

/** A `number` is an Integer and always has 32 bits. A `bigint` is a Long and always has 64. */
export type Numeric = number | bigint | BigInteger | Decimal | Double;

export class BigInteger {
  readonly digits: bigint;

  constructor(digits: bigint) {
    this.digits = digits;
  }
}

/** A Double, or with `isFloat` a Float. */
export class Double {
  readonly value: number;
  readonly isFloat: boolean;

  constructor(value: number, isFloat = false) {
    this.value = isFloat ? Math.fround(value) : value;
    this.isFloat = isFloat;
  }
}

/** An object with behaviour of its own. An expression sees only what these methods hand out. */
export abstract class HostObject {
  /** What messages call it. */
  abstract readonly typeName: string;

  /** `object.name`. Undefined: there is no such property. */
  get(_name: string): Value | undefined {
    return undefined;
  }

  /** `object.name = value`. False: it cannot be set. */
  set(_name: string, _value: Value): boolean {
    return false;
  }

  /** `object.name(args)`. Undefined: there is no such method. */
  call(_name: string, _args: Value[]): Value | undefined {
    return undefined;
  }

  /** The collection that it stands for. It gets that collection's truth, equality, loops and reading methods. */
  contents(): Value[] | Map<Value, Value> | undefined {
    return undefined;
  }

  /** Set if it is JSON, which a keyword gets unchanged. */
  json(): JsonValue | undefined {
    return undefined;
  }

  /** Its order against another value, if the two can be compared. */
  compareTo(_other: Value): number | undefined {
    return undefined;
  }

  isTrue(): boolean {
    const contents = this.contents();
    return !contents || (Array.isArray(contents) ? contents.length : contents.size) > 0;
  }

  toString(): string {
    return this.typeName;
  }
}

/** The variables that an expression sees. */
export interface Variables {
  /** Undefined: there is no such variable. */
  get(name: string): Value | undefined;
  /** For `binding.hasVariable`, where `get` has effects or may throw. */
  has?(name: string): boolean;
  /** For "Did you mean ...?" and `binding.variables`. */
  names?(): Iterable<string>;
}

/** A parsed expression. It holds no state, so one serves any number of threads. */
export interface Expression {
  readonly source: string;
  /** The variables that it may read. Those it only reaches through `binding` are not among them. */
  readonly variableNames: readonly string[];
  /** Calls of methods that no type has, given the names of those that the caller's host objects add. */
  unknownMethods(hostMethods: readonly string[]): ExpressionError[];
  /** Throws an `ExpressionError`. */
  evaluate(variables: Variables): Value;
}

import { HostObject, toText } from '@stride/expressions';
import type { Value } from '@stride/expressions';
import { InputError } from '@stride/protocol';

/** A value that only a keyword may get. Any other use of it fails. */
export class Protected extends HostObject {
  readonly typeName: string = 'protected value';
  readonly name: string;
  readonly value: Value;

  constructor(name: string, value: Value) {
    super();
    this.name = name;
    this.value = value;
  }

  override get(): never {
    return this.refuse();
  }

  override call(_name: string, _args: Value[]): Value | undefined {
    return this.refuse();
  }

  override toString(): string {
    return this.refuse();
  }

  refuse(): never {
    throw new InputError('PROTECTED', `'${this.name}' is protected, so it can be used only in a keyword's inputs.`);
  }
}

/** A data set that can be moved on anywhere, and whose items are protected. */
export class ProtectedDataSet extends Protected {
  readonly #dataSet: HostObject;

  constructor(name: string, dataSet: HostObject) {
    super(name, dataSet);
    this.#dataSet = dataSet;
  }

  override call(name: string, args: Value[]): Value | undefined {
    const result = this.#dataSet.call(name, args);
    return result === undefined || result === null ? result : new Protected(`${this.name}.${name}()`, result);
  }
}

export function unwrapped(value: Value): Value {
  return value instanceof Protected ? value.value : value;
}

/** As a report shows it. */
export function shown(value: Value): string {
  return value instanceof Protected ? `***${value.name}***` : toText(value);
}

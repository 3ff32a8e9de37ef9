import { instance, Methods, rest } from './methods.ts';
import { HostObject } from './value.ts';
import type { Value } from './value.ts';

export class Closure extends HostObject {
  readonly typeName = 'Closure';
  /** How many parameters it names. Methods pass a map's entry as one value or as two, depending on this. */
  readonly arity: number;
  readonly invoke: (...args: Value[]) => Value;

  constructor(arity: number, invoke: (...args: Value[]) => Value) {
    super();
    this.arity = arity;
    this.invoke = invoke;
  }

  override call(name: string, args: Value[]): Value | undefined {
    return METHODS.call(this, name, args);
  }
}

const METHODS = new Methods<Closure>((define) => define('call', [rest], (self, args) => self.invoke(...args)));

export const closure = instance(Closure);

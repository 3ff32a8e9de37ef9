import { Methods } from '../values/methods.ts';
import type { Define } from '../values/methods.ts';
import { HostObject } from '../values/value.ts';
import type { Value } from '../values/value.ts';

/** A class that expressions can name. Its constructors are defined as the method `new`. */
export class JavaClass extends HostObject {
  readonly typeName: string;
  readonly packageName: string;
  readonly methods: Methods<null>;
  readonly fields: ReadonlyMap<string, Value>;

  constructor(fullName: string, defineAll: (define: Define<null>) => void, fields: Record<string, Value> = {}) {
    super();
    const dot = fullName.lastIndexOf('.');
    this.packageName = fullName.slice(0, dot);
    this.typeName = fullName.slice(dot + 1);
    this.methods = new Methods(defineAll);
    this.fields = new Map(Object.entries(fields));
  }

  override get(name: string): Value | undefined {
    return this.fields.get(name);
  }

  override call(name: string, args: Value[]): Value | undefined {
    return this.methods.call(null, name, args);
  }
}

/** An object that is no more than its methods and the state that they work on. */
export class JavaObject<State> extends HostObject {
  readonly typeName: string;
  readonly state: State;
  readonly #methods: Methods<State>;

  constructor(typeName: string, methods: Methods<State>, state: State) {
    super();
    this.typeName = typeName;
    this.#methods = methods;
    this.state = state;
  }

  override call(name: string, args: Value[]): Value | undefined {
    return this.#methods.call(this.state, name, args);
  }

  override set(name: string, value: Value): boolean {
    return this.call(`set${name.charAt(0).toUpperCase()}${name.slice(1)}`, [value]) !== undefined;
  }

  override toString(): string {
    const text = this.call('toString', []);
    return typeof text === 'string' ? text : this.typeName;
  }
}

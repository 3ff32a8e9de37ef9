import { toText } from '@stride/expressions';
import type { Value } from '@stride/expressions';
import { unwrapped } from './protected.ts';

/** The variables of one step. A lookup climbs to the root of the execution. */
export class Scope {
  readonly #parent: Scope | undefined;
  #variables: Map<string, Value> | undefined;
  #readOnly: Set<string> | undefined;

  constructor(parent?: Scope) {
    this.#parent = parent;
  }

  declare(name: string, value: Value): void {
    (this.#variables ??= new Map()).set(name, value);
    this.#readOnly?.delete(name);
  }

  declareReadOnly(name: string, value: Value): void {
    this.declare(name, value);
    (this.#readOnly ??= new Set()).add(name);
  }

  get(name: string): Value | undefined {
    let value = this.#variables?.get(name);
    for (let scope = this.#parent; scope && value === undefined; scope = scope.#parent) {
      value = scope.#variables?.get(name);
    }
    return value;
  }

  /** Changes the nearest variable of that name. False if there is none, or if it is read-only. */
  update(name: string, value: Value): boolean {
    if (!this.#variables?.has(name)) return this.#parent?.update(name, value) ?? false;
    if (this.#readOnly?.has(name)) return false;
    this.#variables.set(name, value);
    return true;
  }

  /** Those of every visible variable. */
  names(): Set<string> {
    const names = new Set<string>();
    this.#visit((_, name) => names.add(name));
    return names;
  }

  /** Every visible variable as text, as keywords get them: protected ones in clear. */
  asProperties(): Record<string, string> {
    const properties: Record<string, string> = {};
    this.#visit((value, name) => (properties[name] = value === null ? '' : toText(unwrapped(value))));
    return properties;
  }

  /** From the root inwards, so that a variable comes after those that it hides. */
  #visit(visit: (value: Value, name: string) => unknown): void {
    if (this.#parent) this.#parent.#visit(visit);
    this.#variables?.forEach(visit);
  }
}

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
    const owner = this.#chain().find((scope) => scope.#variables?.has(name));
    if (!owner || owner.#readOnly?.has(name)) return false;
    owner.declare(name, value);
    return true;
  }

  /** Every visible variable. */
  all(): Map<string, Value> {
    const all = new Map<string, Value>();
    for (const scope of this.#chain().reverse()) scope.#variables?.forEach((value, name) => all.set(name, value));
    return all;
  }

  /** Every visible variable as text, as keywords get them: protected ones in clear. */
  asProperties(): Record<string, string> {
    const properties: Record<string, string> = {};
    for (const [name, value] of this.all()) properties[name] = value === null ? '' : toText(unwrapped(value));
    return properties;
  }

  /** The scopes that hold anything, from this one outwards. */
  #chain(): Scope[] {
    const chain: Scope[] = this.#variables ? [this] : [];
    for (let scope = this.#parent; scope; scope = scope.#parent) if (scope.#variables) chain.push(scope);
    return chain;
  }
}

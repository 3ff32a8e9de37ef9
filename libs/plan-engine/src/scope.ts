import type { JsonValue } from '@stride/protocol';

/** The variables of one step. A lookup climbs to the root of the execution. */
export class Scope {
  readonly #parent: Scope | undefined;
  #variables: Map<string, JsonValue> | undefined;

  constructor(parent?: Scope) {
    this.#parent = parent;
  }

  declare(name: string, value: JsonValue): void {
    (this.#variables ??= new Map()).set(name, value);
  }

  get(name: string): JsonValue | undefined {
    return this.#variables?.get(name) ?? this.#parent?.get(name);
  }

  /** Every visible variable as text, as keywords get them. */
  asProperties(): Record<string, string> {
    const properties = this.#parent?.asProperties() ?? {};
    for (const [name, value] of this.#variables ?? []) {
      properties[name] = typeof value === 'string' ? value : value === null ? '' : JSON.stringify(value);
    }
    return properties;
  }
}

import { plain } from './compare.ts';
import { isNumeric, isWhole, toDouble } from './numbers.ts';
import type { Numeric, Value } from './value.ts';

const MISFIT = Symbol('misfit');

/** Takes one argument of a method, if it has the right type. */
export type Parameter<Type> = (argument: Value | undefined) => Type | typeof MISFIT;
type Taken<List> = { [Index in keyof List]: List[Index] extends Parameter<infer Type> ? Type : never };

/** Defines a method under one or more names, separated by spaces. The first definition that fits is used. */
export type Define<Self> = <List extends Parameter<unknown>[]>(
  names: string,
  parameters: [...List],
  run: (self: Self, ...args: Taken<List>) => Value,
) => void;

interface Overload<Self> {
  parameters: Parameter<unknown>[];
  run: (self: Self, ...args: unknown[]) => Value;
}

/** The methods of one type. A call that fits no definition exactly is refused, never guessed at. */
export class Methods<Self> {
  static readonly #all: { has(name: string): boolean }[] = [];
  readonly #defineAll: (define: Define<Self>) => void;
  #overloads: Map<string, Overload<Self>[]> | undefined;

  constructor(defineAll: (define: Define<Self>) => void) {
    this.#defineAll = defineAll;
    Methods.#all.push(this);
  }

  /** Whether any type has a method of this name. */
  static isKnown(name: string): boolean {
    return Methods.#all.some((methods) => methods.has(name));
  }

  has(name: string): boolean {
    return this.#table().has(name);
  }

  names(): string[] {
    return [...this.#table().keys()];
  }

  /** Undefined: there is no such method. */
  call(self: Self, name: string, args: Value[]): Value | undefined {
    for (const { parameters, run } of this.#table().get(name) ?? []) {
      const isOpen = parameters.at(-1) === rest;
      if (args.length > parameters.length && !isOpen) continue;
      const taken = parameters.map((take, index) => (take === rest ? args.slice(index) : take(args[index])));
      if (!taken.includes(MISFIT)) return run(self, ...taken);
    }
    return undefined;
  }

  // Built at first use, which keeps it out of the start-up time.
  #table(): Map<string, Overload<Self>[]> {
    if (this.#overloads) return this.#overloads;
    const table = new Map<string, Overload<Self>[]>();
    this.#defineAll((names, parameters, run) => {
      // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- `call` passes only what `parameters` took.
      const overload = { parameters, run } as unknown as Overload<Self>;
      for (const name of names.split(' ')) table.set(name, [...(table.get(name) ?? []), overload]);
    });
    return (this.#overloads = table);
  }
}

/** `take` gives undefined for a value that does not fit. */
export function parameter<Type>(take: (value: Value) => Type | undefined): Parameter<Type> {
  return (argument) => {
    const taken = argument === undefined ? undefined : take(argument);
    return taken === undefined ? MISFIT : taken;
  };
}

export function optional<Type>(take: Parameter<Type>): Parameter<Type | undefined> {
  return (argument) => (argument === undefined ? undefined : take(argument));
}

export function instance<Type>(type: abstract new (...args: never[]) => Type): Parameter<Type> {
  return parameter((value) => (value instanceof type ? value : undefined));
}

/** All remaining arguments. */
export const rest: Parameter<Value[]> = () => [];
export const any = parameter<Value>((value) => value);
export const text = parameter((value) => (typeof value === 'string' ? value : undefined));
export const textOrNull = parameter((value) => (typeof value === 'string' || value === null ? value : undefined));
export const flag = parameter((value) => (typeof value === 'boolean' ? value : undefined));
export const numeric = parameter<Numeric>((value) => (isNumeric(value) ? value : undefined));
export const whole = parameter((value) => (isWhole(value) ? value : undefined));
export const double = parameter((value) => (isNumeric(value) ? toDouble(value) : undefined));
export const long = parameter((value) =>
  typeof value === 'number' || typeof value === 'bigint' ? Number(value) : undefined,
);
/** A small Long will do too, since every whole number from a keyword is one. */
export const int = parameter((value) =>
  typeof value === 'number' || (typeof value === 'bigint' && BigInt.asIntN(32, value) === value)
    ? Number(value)
    : undefined,
);
export const map = parameter((value) => {
  const content = plain(value);
  return content instanceof Map ? content : undefined;
});

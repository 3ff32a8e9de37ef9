import { refusal } from '../errors.ts';
import { checkCount, spend } from '../limits.ts';
import { checkIndex, checkSpan } from './collections.ts';
import { asCode, compare } from './compare.ts';
import { any, Methods } from './methods.ts';
import { isNumeric, isWhole, toDouble } from './numbers.ts';
import { show, typeName } from './text.ts';
import { HostObject } from './value.ts';
import type { Value } from './value.ts';

/** `1..5`, `0..<n` or `'a'..'z'`. It is made into a list only when a method needs one. */
export class Range extends HostObject {
  readonly typeName = 'Range';
  readonly size: number;
  readonly #first: number;
  readonly #end: number;
  readonly #step: number;
  readonly #isExclusive: boolean;
  readonly #item: (position: number) => Value;
  #items: Value[] | undefined;

  constructor(from: Value, to: Value, isExclusive: boolean) {
    super();
    const [first, end] = [asCode(from), asCode(to)];
    if (!isWhole(first) || !isWhole(end) || (typeof from === 'string') !== (typeof to === 'string')) {
      throw refusal(
        `A range from ${typeName(from)} to ${typeName(to)} is not supported. Use whole numbers or letters.`,
      );
    }
    [this.#first, this.#end, this.#isExclusive] = [toDouble(first), toDouble(end), isExclusive];
    this.#step = this.#end < this.#first ? -1 : 1;
    const distance = Math.abs(this.#end - this.#first);
    if (![this.#first, this.#end].every(Number.isSafeInteger)) {
      throw refusal(`The range ${show(from)}..${show(to)} is not supported. Use whole numbers of up to 15 digits.`);
    }
    this.size = distance + (isExclusive ? 0 : 1);
    const isInt = typeof from === 'number' && typeof to === 'number';
    this.#item = typeof from === 'string' ? String.fromCharCode : isInt ? Number : BigInt;
  }

  at(index: number): Value {
    return this.#item(this.#first + index * this.#step);
  }

  /** As in Groovy, a range of Integers holds no Long. */
  includes(value: Value): boolean {
    const code = asCode(value);
    const [kind, own] = [typeof value, typeof this.at(0)];
    if (!isNumeric(code) || (kind !== own && !(kind === 'number' && own === 'bigint'))) return false;
    const index = (toDouble(code) - this.#first) * this.#step;
    return Number.isInteger(index) && index >= 0 && index < this.size;
  }

  /** As a subscript, where negative ends count from the back. */
  spanIn(size: number): { from: number; to: number; isReversed: boolean } {
    const resolve = (index: number) => (index < 0 ? checkIndex(index + size, size) : index);
    if (this.size === 0)
      return {
        from: Math.min(resolve(this.#first), size),
        to: Math.min(resolve(this.#first), size),
        isReversed: false,
      };
    const [first, end] = [resolve(this.#first), resolve(this.#end)];
    const cut = this.#isExclusive ? 1 : 0;
    const isReversed = end < first;
    const [from, to] = isReversed ? checkSpan(end + cut, first + 1, size) : checkSpan(first, end + 1 - cut, size);
    return { from, to, isReversed };
  }

  override call(name: string, args: Value[]): Value | undefined {
    return RANGE_METHODS.call(this, name, args);
  }

  override contents(): Value[] {
    checkCount(this.size);
    spend(this.size);
    return (this.#items ??= Array.from({ length: this.size }, (_, index) => this.at(index)));
  }

  override isTrue(): boolean {
    return this.size > 0;
  }

  override toString(): string {
    return `${show(this.at(0))}..${this.#isExclusive ? '<' : ''}${show(this.#item(this.#end))}`;
  }
}

const RANGE_METHODS = new Methods<Range>((define) => {
  const ends = (range: Range) => [range.at(0), range.at(range.size - 1)].sort(compare);
  define('contains', [any], (range, value) => range.includes(value));
  define('size', [], (range) => Math.min(range.size, 2 ** 31 - 1));
  define('getFrom', [], (range) => ends(range)[0] ?? null);
  define('getTo', [], (range) => ends(range)[1] ?? null);
});

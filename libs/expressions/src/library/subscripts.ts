import { Fault } from '../errors.ts';
import { checkCount, spend } from '../limits.ts';
import { checkIndex, collectionItems, isJavaArray, lookUp, put } from '../values/collections.ts';
import { plain } from '../values/compare.ts';
import { isNumeric, toInt } from '../values/numbers.ts';
import { Range } from '../values/range.ts';
import { show, typeName } from '../values/text.ts';
import { HostObject } from '../values/value.ts';
import type { Value } from '../values/value.ts';

export function reverseText(text: string): string {
  return Array.from(text).reverse().join('');
}

/** `target[index]`. Undefined if the target takes no such subscript. */
export function getAt(target: Value, index: Value): Value | undefined {
  if (target instanceof HostObject) {
    const own = typeof index === 'string' ? target.get(index) : target.call('getAt', [index]);
    if (own !== undefined) return own;
  }
  const content = plain(target);
  if (content instanceof Map) return lookUp(content, index);
  const sequence = typeof content === 'string' ? content : collectionItems(content);
  if (sequence === undefined) return undefined;
  if (isNumeric(index)) {
    const position = toInt(index);
    const isStrict = position < 0 || typeof content === 'string' || isJavaArray(content);
    if (isStrict && sequence.at(position) === undefined) checkIndex(position, sequence.length);
    return sequence.at(position) ?? null;
  }
  if (index instanceof Range) {
    const { from, to, isReversed } = index.spanIn(sequence.length);
    spend(to - from);
    const part = sequence.slice(from, to);
    return !isReversed ? part : typeof part === 'string' ? reverseText(part) : part.reverse();
  }
  if (!Array.isArray(index)) return undefined;
  const parts = index.flatMap((each) => (each instanceof Range ? getAt(sequence, each) : [getAt(sequence, each)]));
  if (!parts.every((part) => part !== undefined)) return undefined;
  return typeof content === 'string' ? parts.map(show).join('') : parts;
}

/** `target[index] = value`, and `target.name = value`. */
export function putAt(target: Value, index: Value, value: Value): void {
  if (target instanceof Map) put(target, index, value);
  else if (Array.isArray(target) && isNumeric(index)) {
    const position = toInt(index) < 0 ? checkIndex(toInt(index) + target.length, target.length) : toInt(index);
    if (isJavaArray(target)) checkIndex(position, target.length);
    checkCount(position + 1);
    while (target.length < position) target.push(null);
    target[position] = value;
  } else if (!(target instanceof HostObject && typeof index === 'string' && target.set(index, value))) {
    throw new Fault(`'${show(index)}' cannot be set on ${typeName(target)}.`, 'UnsupportedOperationException');
  }
}

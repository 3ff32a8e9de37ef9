import { isObject, suggest } from '@stride/protocol';
import type { JsonObject, JsonValue } from '@stride/protocol';
import { Fault } from '../errors.ts';
import { checkIndex } from './collections.ts';
import { plain } from './compare.ts';
import { Decimal } from './decimal.ts';
import { flag, int, Methods, optional, parameter, textOrNull } from './methods.ts';
import { isNumeric, toDecimal, toDouble, toInt, wholeNumberValue } from './numbers.ts';
import { toText, typeName } from './text.ts';
import { Double, HostObject } from './value.ts';
import type { Value } from './value.ts';

/** As Step reads a keyword's output: whole numbers are Longs, and others Doubles. */
export function fromJson(json: JsonValue): Value {
  if (typeof json === 'number')
    return Number.isInteger(json) && Math.abs(json) < 2 ** 63 ? BigInt(json) : new Double(json);
  if (typeof json !== 'object' || json === null) return json;
  if (Array.isArray(json)) return json.map(fromJson);
  return new Map(Object.entries(json).map(([key, member]) => [key, fromJson(member)]));
}

/** Maps become objects, collections arrays, numbers numbers, and all else text. */
export function toJson(value: Value): JsonValue {
  const json = value instanceof HostObject ? value.json() : undefined;
  if (json !== undefined) return json;
  const content = plain(value);
  if (typeof content === 'boolean' || content === null) return content;
  if (isNumeric(content)) return Number.isFinite(toDouble(content)) ? Number(toText(content)) : toText(content);
  if (content instanceof Map) return Object.fromEntries([...content].map(([key, item]) => [toText(key), toJson(item)]));
  return Array.isArray(content) || content instanceof Set ? [...content].map(toJson) : toText(content);
}

/** What a keyword gets for an expression's result. Step passes longs, decimals, lists and maps as text. */
export function toInput(value: Value): JsonValue {
  if (typeof value === 'string' || typeof value === 'boolean' || typeof value === 'number') return value;
  if (value instanceof JsonNumber) return toDouble(value);
  return value === null ? '' : ((value instanceof HostObject ? value.json() : undefined) ?? toText(value));
}

/** A number that was read from JSON, and goes on to a keyword as a number. */
class JsonNumber extends Decimal {}

type Container = JsonObject | JsonValue[];

/** A read-only JSON object or array. The members of an `output` are Java's values, and those of an `input` stay JSON. */
export class JsonView extends HostObject {
  readonly typeName: string;
  readonly #json: Container;
  readonly #read: (member: JsonValue) => Value;
  #contents: Value[] | Map<Value, Value> | undefined;
  #text: string | undefined;

  constructor(json: Container, kind: 'output' | 'input') {
    super();
    this.typeName = Array.isArray(json) ? 'JsonArray' : 'JsonObject';
    this.#json = json;
    this.#read = kind === 'output' ? fromJson : keepingJson;
  }

  override get(name: string): Value | undefined {
    if (Array.isArray(this.#json)) return undefined;
    const member = memberOf(this.#json, name) ?? null;
    if (typeof member !== 'object' || member === null) return this.#read(member);
    // Converted once, or a loop over `output.items[i]` would take quadratic time.
    const contents = this.contents();
    return contents instanceof Map ? contents.get(name) : undefined;
  }

  override call(name: string, args: Value[]): Value | undefined {
    return JSON_METHODS.call(this.#json, name, args);
  }

  override contents(): Value[] | Map<Value, Value> {
    return (this.#contents ??= Array.isArray(this.#json)
      ? this.#json.map(this.#read)
      : new Map(Object.entries(this.#json).map(([key, member]) => [key, this.#read(member)])));
  }

  override json(): Container {
    return this.#json;
  }

  override toString(): string {
    return (this.#text ??= JSON.stringify(this.#json));
  }
}

function keepingJson(json: JsonValue): Value {
  if (typeof json !== 'number') return typeof json === 'object' && json !== null ? new JsonView(json, 'input') : json;
  if ((json | 0) === json) return wholeNumberValue(json);
  const { unscaled, scale } = toDecimal(Number.isInteger(json) ? wholeNumberValue(json) : new Double(json));
  return new JsonNumber(unscaled, scale);
}

function memberOf(json: Container, key: string | number): JsonValue | undefined {
  if (Array.isArray(json)) return typeof key === 'number' ? json[checkIndex(key, json.length)] : undefined;
  return Object.hasOwn(json, key) ? json[key] : undefined;
}

function wrongMember(json: Container, key: string | number, wanted: string): never {
  const member = memberOf(json, key);
  if (member !== undefined) {
    throw new Fault(`'${key}' is not ${wanted}: it is of type ${typeName(fromJson(member))}.`, 'ClassCastException');
  }
  throw new Fault(
    `There is no field '${key}'. ${suggest(String(key), Object.keys(json), 'fields')}`,
    'NullPointerException',
  );
}

const JSON_METHODS = new Methods<Container>((define) => {
  const key = parameter((value) => (typeof value === 'string' || typeof value === 'number' ? value : undefined));
  define('getString', [key, optional(textOrNull)], (json, name, fallback) => {
    const member = memberOf(json, name);
    return typeof member === 'string' ? member : fallback === undefined ? wrongMember(json, name, 'text') : fallback;
  });
  define('getInt', [key, optional(int)], (json, name, fallback) => {
    const member = memberOf(json, name);
    return typeof member === 'number'
      ? toInt(toDecimal(new Double(member)))
      : (fallback ?? wrongMember(json, name, 'a number'));
  });
  define('getBoolean', [key, optional(flag)], (json, name, fallback) => {
    const member = memberOf(json, name);
    return typeof member === 'boolean' ? member : (fallback ?? wrongMember(json, name, 'true or false'));
  });
  define('isNull', [key], (json, name) =>
    memberOf(json, name) === undefined ? wrongMember(json, name, '') : memberOf(json, name) === null);
  const getter = (method: string, wanted: string, fits: (member: JsonValue) => boolean) =>
    define(method, [key], (json, name) => {
      const member = memberOf(json, name);
      return member === undefined ? null : fits(member) ? keepingJson(member) : wrongMember(json, name, wanted);
    });
  getter('getJsonObject', 'an object', isObject);
  getter('getJsonArray', 'an array', Array.isArray);
  getter('getJsonNumber', 'a number', (member) => typeof member === 'number');
});

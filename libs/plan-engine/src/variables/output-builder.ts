import { HostObject, toJson, toText } from '@stride/expressions';
import type { Value } from '@stride/expressions';
import type { JsonObject, KeywordError } from '@stride/protocol';

/** What `output` is inside a composite keyword. */
export class OutputBuilder extends HostObject {
  readonly typeName = 'OutputBuilder';
  payload: JsonObject = {};
  error: KeywordError | undefined;

  override call(name: string, [first, second, ...more]: Value[]): Value | undefined {
    if (first === undefined || more.length > 0) return undefined;
    if (name === 'add' && second !== undefined) this.payload = { ...this.payload, [toText(first)]: toJson(second) };
    else if (name === 'setError' && second === undefined) this.error = { msg: toText(first), type: 'TECHNICAL' };
    else if (name === 'setBusinessError' && second === undefined) this.error = { msg: toText(first), type: 'BUSINESS' };
    else return undefined;
    return this;
  }

  override toString(): string {
    return JSON.stringify(this.payload);
  }
}

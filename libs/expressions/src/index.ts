export { ExpressionError } from './errors.ts';
export { loadParser } from './load-parser.ts';
export { fromJson, JsonView, toInput, toJson } from './values/json.ts';
export { isNumeric, toDouble, wholeNumberValue } from './values/numbers.ts';
export { toText, typeName } from './values/text.ts';
export { HostObject } from './values/value.ts';
export type { Expression, Value, Variables } from './values/value.ts';
export { parseJson, printJson } from './values/json-text.ts';
export { any, int, map, Methods, text } from './values/methods.ts';

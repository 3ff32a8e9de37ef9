import { parseJson, printJson } from '../values/json-text.ts';
import { any, Methods, text } from '../values/methods.ts';
import type { Value } from '../values/value.ts';
import { JavaClass, JavaObject } from './java-class.ts';

const asAscii = (json: string) =>
  json.replace(/[\x7f-\uffff]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);

const SLURPER = new Methods<null>((define) => define('parseText', [text], (_, json) => parseJson(json)));
const BUILDER = new Methods<Value>((define) => {
  define('toString', [], (content) => asAscii(printJson(content)));
  define('toPrettyString', [], (content) => asAscii(printJson(content, '')));
});

export function jsonClasses(): JavaClass[] {
  return [
    ...['JsonSlurper', 'JsonSlurperClassic'].map(
      (name) =>
        new JavaClass(`groovy.json.${name}`, (define) => define('new', [], () => new JavaObject(name, SLURPER, null))),
    ),
    new JavaClass('groovy.json.JsonOutput', (define) => {
      define('toJson', [any], (_, value) => asAscii(printJson(value)));
      define('prettyPrint', [text], (_, json) => asAscii(printJson(parseJson(json), '')));
    }),
    new JavaClass('groovy.json.JsonBuilder', (define) =>
      define('new', [any], (_, content) => new JavaObject('JsonBuilder', BUILDER, content)),
    ),
  ];
}

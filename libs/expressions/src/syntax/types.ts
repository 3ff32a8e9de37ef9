import { NAME } from './scanner.ts';
import type { Scanner } from './scanner.ts';
import type { TypeName } from './tree.ts';

const PRIMITIVE = '(?:int|long|double|float|boolean|char|short|byte|void)\\b';
const GENERICS = '(?:<[\\w\\s,.?<>[\\]]{0,200}>)?(?:\\[\\])?';
const TYPE = `(?:${PRIMITIVE}|(?:[a-z]\\w*\\.){0,9}[A-Z]\\w*(?:\\.Entry)?)${GENERICS}`;

/** A type and then a name, as in `int count` or `List<String> names`. */
export const DECLARATION = new RegExp(`${TYPE}[ \\t]+(?!(?:in|as|instanceof)\\b)${NAME.source}`, 'y');
/** `(int) x`. After a class, a sign or bracket is taken for an operator, since `(N) - 1` may name a variable. */
export const CAST = new RegExp(
  `\\(\\s*(?:${PRIMITIVE}\\s*\\)|${TYPE}\\s*\\)(?=[ \\t]*(?!(?:in|as|instanceof)\\b)(?:[\\w$'"(]|\\[[^\\]]*[,:])))`,
  'y',
);

/** Type arguments are dropped, as Java does. */
export function readType(scanner: Scanner): TypeName {
  const { at } = scanner;
  const name = scanner.match(/[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*/y) ?? scanner.unexpected('a type');
  const isArray = scanner.match(new RegExp(GENERICS, 'y'), scanner.position)?.endsWith('[]');
  return { at, name: isArray ? `${name}[]` : name };
}

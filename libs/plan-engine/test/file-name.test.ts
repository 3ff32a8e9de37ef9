import { expect, test } from 'vitest';
import { portableName } from '../src/index.ts';

test.for([
  ['shot 1.png', 'shot 1.png'],
  ['a/b\\c:d?.txt', 'a_b_c_d_.txt'],
  ['..', '._'],
  ['', '_'],
  ['Aux', '_Aux'],
  ['nul.txt', '_nul.txt'],
  ['console.log', 'console.log'],
])('%j is saved as %j', ([name, portable]) => {
  expect(portableName(name)).toBe(portable);
});

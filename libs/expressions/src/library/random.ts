import { randomInt, randomUUID } from 'node:crypto';
import { Fault } from '../errors.ts';
import { checkCount, spend } from '../limits.ts';
import { int, long, Methods, optional, whole } from '../values/methods.ts';
import { toLong } from '../values/numbers.ts';
import { Double } from '../values/value.ts';
import type { Numeric } from '../values/value.ts';
import { JavaClass, JavaObject } from './java-class.ts';

/** Java's generator, so that a seed gives the same numbers. */
class Generator {
  #seed: bigint;

  constructor(seed: bigint) {
    this.#seed = seed ^ 0x5deece66dn;
  }

  next(bits: number): number {
    this.#seed = BigInt.asUintN(48, this.#seed * 0x5deece66dn + 11n);
    return Number(this.#seed >> BigInt(48 - bits)) | 0;
  }

  fraction(): number {
    return (this.next(26) * 2 ** 27 + this.next(27)) / 2 ** 53;
  }

  below(bound: number): number {
    if (bound <= 0) throw new Fault('The upper bound of a random number must be above its lower bound.');
    if (bound >= 2 ** 31) return Math.floor(this.fraction() * bound);
    if ((bound & -bound) === bound) return Math.floor(this.next(31) * (bound / 2 ** 31));
    for (;;) {
      const bits = this.next(31);
      if (bits - (bits % bound) + bound - 1 < 2 ** 31) return bits % bound;
    }
  }
}

const RANDOM_METHODS = new Methods<Generator>((define) => {
  define('nextInt', [optional(int)], (random, bound) => (bound === undefined ? random.next(32) : random.below(bound)));
  define('nextInt', [int, int], (random, from, to) => from + random.below(to - from));
  define('nextLong', [], (random) => BigInt.asIntN(64, (BigInt(random.next(32)) << 32n) + BigInt(random.next(32))));
  define('nextLong', [long], (random, bound) => BigInt(random.below(bound)));
  define('nextLong', [long, long], (random, from, to) => BigInt(from + random.below(to - from)));
  define('nextDouble', [], (random) => new Double(random.fraction()));
  define('nextFloat', [], (random) => new Double(random.next(24) / 2 ** 24, true));
  define('nextBoolean', [], (random) => random.next(1) === 1);
});

const random = (seed: Numeric = BigInt(randomInt(2 ** 48 - 1))) =>
  new JavaObject('Random', RANDOM_METHODS, new Generator(toLong(seed)));

const DIGITS = '0123456789';
const LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ';

export function randomClasses(): JavaClass[] {
  return [
    new JavaClass('java.util.Random', (define) => define('new', [optional(whole)], (_, seed) => random(seed))),
    new JavaClass('java.util.concurrent.ThreadLocalRandom', (define) => define('current', [], () => random())),
    new JavaClass('java.util.UUID', (define) => define('randomUUID', [], () => randomUUID())),
    new JavaClass('org.apache.commons.lang3.RandomStringUtils', (define) => {
      const alphabets = { randomNumeric: DIGITS, randomAlphabetic: LETTERS, randomAlphanumeric: DIGITS + LETTERS };
      for (const [name, alphabet] of Object.entries(alphabets)) {
        define(name, [int], (_, length) => {
          checkCount(length);
          spend(length);
          return Array.from({ length }, () => alphabet[randomInt(alphabet.length)]).join('');
        });
      }
    }),
  ];
}

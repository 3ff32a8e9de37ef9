const TYPES = {
  Keyword: 'step/handlers/javahandler/Keyword',
  Plan: 'step/junit/runners/annotations/Plan',
  Plans: 'step/junit/runners/annotations/Plans',
  PlanCategories: 'step/junit/runners/annotations/PlanCategories',
};

const short = (number) => [number >> 8, number & 0xff];
const int = (number) => [...short(number >>> 16), ...short(number & 0xffff)];
const list = (items) => [...short(items.length), ...items.flat()];

/**
 * Writes a class file, so that tests need no JDK. `methods` maps names to annotations, and an annotation is its
 * elements under its type. A method's `flags` are no annotation.
 */
export function classOf(name, methods = {}, own = {}) {
  // A long takes two places in the pool.
  const [pool, first] = [[[5, ...int(0), ...int(1)]], 2];
  const constant = (bytes) => short(pool.push(bytes) + first - 1);
  const text = (string) => constant([1, ...list(string.split('').flatMap(encodeUnit))]);
  const value = (given) => {
    if (Array.isArray(given)) return [0x5b, ...list(given.map(value))];
    if (typeof given === 'boolean') return [0x5a, ...constant([3, ...int(Number(given))])];
    if (typeof given === 'object') return [0x40, ...annotation(['Nested', given])];
    return typeof given === 'number' ? [0x49, ...constant([3, ...int(given)])] : [0x73, ...text(given)];
  };
  const annotation = ([type, elements]) => [
    ...text(`L${TYPES[type] ?? type};`),
    ...list(Object.entries(elements).map(([key, given]) => [...text(key), ...value(given)])),
  ];
  const attribute = (kind, bytes) => [...text(kind), ...int(bytes.length), ...bytes];
  const attributes = (annotations) =>
    list([
      attribute('Other', [1, 2, 3]),
      attribute('RuntimeVisibleAnnotations', list(Object.entries(annotations).map(annotation))),
    ]);
  const member = ([method, { flags = 1, ...annotations }]) => [
    ...short(flags),
    ...text(method),
    ...text('()V'),
    ...attributes(annotations),
  ];
  const body = [
    ...short(1),
    ...constant([7, ...text(name)]),
    ...short(0),
    ...list([short(1)]),
    ...list([member(['field', {}])]),
    ...list(Object.entries(methods).map(member)),
    ...attributes(own),
  ];
  return Buffer.from([...int(0xcafebabe), ...int(55), ...short(pool.length + first), ...pool.flat(), ...body]);
}

function encodeUnit(unit) {
  const code = unit.charCodeAt(0);
  if (code > 0 && code < 0x80) return [code];
  const last = 0x80 | (code & 0x3f);
  return code < 0x800 ? [0xc0 | (code >> 6), last] : [0xe0 | (code >> 12), 0x80 | ((code >> 6) & 0x3f), last];
}

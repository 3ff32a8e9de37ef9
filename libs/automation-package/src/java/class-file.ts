/** The elements that were written, by name. Only texts, whole numbers and lists of them are kept. */
export type Annotation = Record<string, AnnotationValue>;
type AnnotationValue = string | number | undefined | AnnotationValue[];

export interface Annotated {
  name: string;
  /** By class, as in `com/example/Marker`. */
  annotations: Map<string, Annotation>;
}

export interface JavaClass extends Annotated {
  methods: Annotated[];
}

const MAGIC = 0xcafebabe;
const [UTF8, INTEGER, LONG, DOUBLE, CLASS] = [1, 3, 5, 6, 7];
/** The size in bytes of every other kind of constant, by its tag. */
const CONSTANT_SIZES = new Map([
  ...[8, 16, 19, 20].map((tag) => [tag, 2] as const),
  [15, 3],
  ...[4, 9, 10, 11, 12, 17, 18].map((tag) => [tag, 4] as const),
  [LONG, 8],
  [DOUBLE, 8],
]);
/** The compiler copies a method's annotations to the bridge that it adds for it. */
const BRIDGE = 0x40;
const MAX_NESTING = 100;

/** Reads the annotations of a class and its methods (JVM specification, chapter 4). Throws if the file is damaged. */
export function readClassFile(bytes: Buffer): JavaClass {
  return new ClassReader(bytes).read();
}

class ClassReader {
  readonly #bytes: Buffer;
  readonly #constants: (Buffer | number | undefined)[] = [];
  #at = 0;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  read(): JavaClass {
    if (this.#take(8).readUInt32BE() !== MAGIC) throw new Error('it does not start as a class file does');
    this.#readConstants();
    this.#take(2);
    const name = this.#text(Number(this.#constants[this.#index()]));
    this.#take(2);
    this.#take(2 * this.#index());
    this.#members();
    return { name, methods: this.#members(), annotations: this.#annotations() };
  }

  #readConstants(): void {
    const count = this.#index();
    for (let index = 1; index < count; index++) {
      const tag = this.#take(1).readUInt8();
      const size = CONSTANT_SIZES.get(tag);
      if (tag === UTF8) this.#constants[index] = this.#take(this.#index());
      else if (tag === INTEGER) this.#constants[index] = this.#take(4).readInt32BE();
      else if (tag === CLASS) this.#constants[index] = this.#index();
      else if (size) this.#take(size);
      else throw new Error(`it has a constant of the unknown kind ${tag}`);
      if (tag === LONG || tag === DOUBLE) index++;
    }
  }

  #members(): Annotated[] {
    return this.#list(() => {
      const [flags, name] = [this.#index(), this.#text(), this.#take(2)];
      const annotations = this.#annotations();
      return flags & BRIDGE ? [] : [{ name, annotations }];
    }).flat();
  }

  #annotations(): Annotated['annotations'] {
    const found = this.#list(() => {
      const [attribute, length] = [this.#text(), this.#take(4).readUInt32BE()];
      if (attribute === 'RuntimeVisibleAnnotations') return this.#list(() => this.#annotation(0));
      this.#take(length);
      return [];
    });
    return new Map(found.flat());
  }

  #annotation(depth: number): [string, Annotation] {
    const type = this.#text().slice(1, -1);
    return [type, Object.fromEntries(this.#list(() => [this.#text(), this.#value(depth)]))];
  }

  #value(depth: number): AnnotationValue {
    if (depth > MAX_NESTING) throw new Error(`its annotations are nested more than ${MAX_NESTING} deep`);
    const tag = this.#take(1).toString('latin1');
    if (tag === 's') return this.#text();
    if (tag === 'I') return Number(this.#constants[this.#index()]);
    if (tag === '[') return this.#list(() => this.#value(depth + 1));
    if (tag === '@') this.#annotation(depth + 1);
    else this.#take(tag === 'e' ? 4 : 2);
    return undefined;
  }

  #list<Item>(readItem: () => Item): Item[] {
    return Array.from({ length: this.#index() }, readItem);
  }

  #text(index = this.#index()): string {
    const constant = this.#constants[index];
    if (!(constant instanceof Buffer)) throw new Error('it refers to a text that it does not have');
    return decodeModifiedUtf8(constant);
  }

  #index(): number {
    return this.#take(2).readUInt16BE();
  }

  #take(length: number): Buffer {
    if (this.#at + length > this.#bytes.length) throw new Error('it ends too early');
    return this.#bytes.subarray(this.#at, (this.#at += length));
  }
}

/** Java encodes each UTF-16 unit by itself, so a UTF-8 decoder would spoil emoji and NUL. */
function decodeModifiedUtf8(bytes: Buffer): string {
  return bytes.toString('latin1').replace(/[\xc0-\xdf].|[\xe0-\xef]../gs, (unit) => {
    const [first = 0, ...rest] = Buffer.from(unit, 'latin1');
    return String.fromCharCode(rest.reduce((code, byte) => (code << 6) | (byte & 0x3f), first & 0x1f));
  });
}

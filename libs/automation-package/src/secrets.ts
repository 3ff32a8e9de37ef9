import { isUtf8 } from 'node:buffer';
import type { JsonObject, JsonValue } from '@stride/protocol';
import { base64Forms, writtenForms } from './secret-forms.ts';

/** Forms are indexed by this many characters. A shorter one is masked only where it stands as a word of its own. */
const HEAD = 4;

/** Replaces protected values by `***name***`, in a time that does not depend on how many there are. */
export class Secrets {
  /** Told of each form that is new. */
  onForm: ((form: string, name: string) => void) | undefined;
  readonly #names = new Map<string, string>();
  /** By the hash of a head, the lengths of the forms that start with it, longest first. */
  readonly #lengths = new Map<number, number[]>();
  #hasShortForms = false;

  get isEmpty(): boolean {
    return this.#names.size === 0;
  }

  /** Every text that is masked, with the name that it is masked by. */
  get forms(): Iterable<[form: string, name: string]> {
    return this.#names;
  }

  add(name: string, value: string): void {
    if (this.#names.has(value)) return;
    for (const form of writtenForms(value)) this.addForm(form, name);
  }

  /** Parameters are few, so they are worth finding in base64 too. */
  addParameter(name: string, value: string): void {
    this.add(name, value);
    for (const form of base64Forms(value)) this.addForm(form, name);
  }

  addForm(form: string, name: string): void {
    if (form.trim() === '' || this.#names.has(form)) return;
    this.#names.set(form, name);
    this.onForm?.(form, name);
    if (form.length < HEAD) return void (this.#hasShortForms = true);
    const hash = headHash(form, 0);
    const lengths = this.#lengths.get(hash) ?? [];
    if (lengths.includes(form.length)) return;
    this.#lengths.set(
      hash,
      [...lengths, form.length].sort((a, b) => b - a),
    );
  }

  mask(text: string): string {
    if (this.isEmpty) return text;
    let masked = '';
    let end = 0;
    for (let at = 0; at < text.length; at++) {
      const form = this.#formAt(text, at);
      if (form === undefined) continue;
      // Values that overlap are hidden together.
      if (at >= end) masked += `${text.slice(end, at)}***${this.#names.get(form)}***`;
      end = Math.max(end, at + form.length);
    }
    return end === 0 ? text : masked + text.slice(end);
  }

  maskObject(object: JsonObject): JsonObject {
    if (this.isEmpty) return object;
    return Object.fromEntries(Object.entries(object).map(([key, value]) => [this.mask(key), this.maskJson(value)]));
  }

  /** Bytes that are no text, such as an image or an archive, come back as they are. */
  maskBytes(bytes: Buffer): Buffer {
    const encoding = this.isEmpty ? undefined : encodingOf(bytes);
    if (!encoding) return bytes;
    const text = bytes.toString(encoding);
    const masked = this.mask(text);
    return masked === text ? bytes : Buffer.from(masked, encoding);
  }

  maskMessages<Item extends { message: string }>(items: readonly Item[]): Item[] {
    return items.map((item) => ({ ...item, message: this.mask(item.message) }));
  }

  maskJson(value: JsonValue): JsonValue {
    if (Array.isArray(value)) return value.map((item) => this.maskJson(item));
    if (typeof value === 'object' && value !== null) return this.maskObject(value);
    if (typeof value !== 'string' && typeof value !== 'number') return value;
    const masked = this.mask(String(value));
    return masked === String(value) ? value : masked;
  }

  #formAt(text: string, at: number): string | undefined {
    const lengths = this.#lengths.get(headHash(text, at));
    for (const length of lengths ?? NONE) {
      const candidate = text.slice(at, at + length);
      if (this.#names.has(candidate)) return candidate;
    }
    // The letter of an escape such as \n is no part of a word.
    if (!this.#hasShortForms || (isInWord(text, at - 1) && text[at - 2] !== '\\')) return undefined;
    for (let length = HEAD - 1; length > 0; length--) {
      if (isInWord(text, at + length)) continue;
      const candidate = text.slice(at, at + length);
      if (this.#names.has(candidate)) return candidate;
    }
    return undefined;
  }
}

function encodingOf(bytes: Buffer): BufferEncoding | undefined {
  if (isUtf8(bytes)) return 'utf8';
  // As PowerShell writes its logs.
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf16le';
  return bytes.includes(0) ? undefined : 'latin1';
}

const NONE: readonly number[] = [];

/** Small enough for V8 to keep unboxed. */
function headHash(text: string, at: number): number {
  let hash = 0;
  for (let offset = 0; offset < HEAD; offset++) hash = (hash * 127 + text.charCodeAt(at + offset)) & 0x3fffffff;
  return hash;
}

function isInWord(text: string, at: number): boolean {
  const code = text.charCodeAt(at);
  const lower = code | 0x20;
  const isDecimalPoint = code === 0x2e && isDigit(text.charCodeAt(at - 1)) && isDigit(text.charCodeAt(at + 1));
  return isDigit(code) || isDecimalPoint || (lower >= 0x61 && lower <= 0x7a);
}

function isDigit(code: number): boolean {
  return code >= 0x30 && code <= 0x39;
}

import { isUtf8 } from 'node:buffer';
import type { JsonObject, JsonValue } from '@stride/protocol';
import { FormIndex, HEAD } from './form-index.ts';
import { base64Forms, writtenForms } from './forms.ts';

/** A shorter form would turn up by chance in the bytes of an image. */
const SHORTEST_IN_BINARY = 6;
const ASTERISK = 0x2a;

/** Replaces protected values by `***name***`. One shorter than `HEAD` is masked only as a word of its own. */
export class Secrets {
  /** Told of each form that is new. */
  onForm: ((form: string, name: string) => void) | undefined;
  /** The texts that stand for parameters, with the names that they are masked by. Only `onForm` sees the others. */
  readonly forms = new Map<string, string>();
  readonly #index = new FormIndex();
  readonly #names: string[] = [];
  readonly #numbers = new Map<string, number>();
  #hasShortForms = false;

  get isEmpty(): boolean {
    return this.#index.size === 0;
  }

  add(name: string, value: string): void {
    if (this.#index.has(value, 0, value.length)) return;
    for (const form of writtenForms(value)) this.addForm(form, name);
  }

  /** Parameters are few, so they are worth finding in base64 too. */
  addParameter(name: string, value: string): void {
    for (const form of [...writtenForms(value), ...base64Forms(value)])
      if (this.addForm(form, name)) this.forms.set(form, name);
  }

  /** False if it adds nothing. */
  addForm(form: string, name: string): boolean {
    let number = this.#numbers.get(name);
    if (number === undefined) this.#numbers.set(name, (number = this.#names.push(name) - 1));
    if (form.trim() === '' || !this.#index.add(form, number)) return false;
    this.#hasShortForms ||= form.length < HEAD;
    this.onForm?.(form, name);
    return true;
  }

  mask(text: string): string {
    return this.isEmpty ? text : this.#mask(text, this.#hasShortForms);
  }

  #mask(text: string, withWords: boolean): string {
    let masked = '';
    let end = 0;
    for (let at = 0; at < text.length; at++) {
      if (!withWords) at = this.#index.skip(text, at);
      const length = this.#index.longestAt(text, at) || (withWords ? this.#wordAt(text, at) : 0);
      if (length === 0) continue;
      // Values that overlap are hidden together.
      if (at >= end) masked += `${text.slice(end, at)}***${this.#names[this.#index.foundName]}***`;
      end = Math.max(end, at + length);
    }
    return end === 0 ? text : masked + text.slice(end);
  }

  maskObject(object: JsonObject): JsonObject {
    if (this.isEmpty) return object;
    return Object.fromEntries(Object.entries(object).map(([key, value]) => [this.mask(key), this.maskJson(value)]));
  }

  /** Gives the same buffer if it holds no value. `maskFile` also looks into archives. */
  maskBytes(bytes: Buffer, { withWords = true } = {}): Buffer {
    if (this.isEmpty) return bytes;
    const encoding = encodingOf(bytes);
    if (!encoding) return this.#overwrite(bytes);
    const text = bytes.toString(encoding);
    const masked = this.#mask(text, withWords && this.#hasShortForms);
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

  /** Binary data keeps its length, since its parts point at each other. Text in it may have one or two bytes a letter. */
  #overwrite(bytes: Buffer): Buffer {
    const shortest = isUtf8(bytes) ? HEAD : SHORTEST_IN_BINARY;
    let masked = bytes;
    for (const [start, width] of [
      [0, 1],
      [0, 2],
      [1, 2],
    ] as const) {
      const text = bytes.toString(width === 1 ? 'latin1' : 'utf16le', start);
      for (let at = 0; (at = this.#index.skip(text, at)) < text.length; at++) {
        const size = this.#index.longestAt(text, at) * width;
        if (size < shortest) continue;
        if (masked === bytes) masked = Buffer.from(bytes);
        masked.fill(Buffer.of(ASTERISK, 0).subarray(0, width), start + at * width, start + at * width + size);
      }
    }
    return masked;
  }

  #wordAt(text: string, at: number): number {
    // The letter of an escape such as \n is no part of a word.
    if (isInWord(text, at - 1) && text[at - 2] !== '\\') return 0;
    for (let length = HEAD - 1; length > 0; length--)
      if (!isInWord(text, at + length) && this.#index.has(text, at, length)) return length;
    return 0;
  }
}

/** Undefined for binary data. */
function encodingOf(bytes: Buffer): BufferEncoding | undefined {
  // As PowerShell writes its logs.
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf16le';
  return bytes.includes(0) ? undefined : isUtf8(bytes) ? 'utf8' : 'latin1';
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

/** Forms are looked for by this many first characters. */
export const HEAD = 4;
const SLOT = 3;
const MAX_LOAD = 0.75;

/**
 * Finds any of many texts inside another, in a time that does not depend on how many there are. A protected source
 * can give millions, so only a 64-bit hash of each is kept, beside the number of its name.
 */
export class FormIndex {
  size = 0;
  /** The number of the name of the form that `longestAt` has just found. */
  foundName = 0;
  /** In each slot, the two halves of a hash, and the name's number plus one. */
  #slots = new Int32Array(SLOT * 64);
  /** Marks the hashes of heads, which rules out most places of a text at a glance. */
  #isHead: Uint8Array | undefined;
  /** By the hash of a head, the lengths of the forms that start with it, shortest first. */
  readonly #lengths = new Map<number, number[]>();

  /** False if it was there already. */
  add(form: string, name: number): boolean {
    const slot = this.#slotOf(form, 0, form.length);
    if (this.#slots[slot + 2]) return false;
    this.#fill(slot, low, high, name + 1);
    if (++this.size * SLOT > this.#slots.length * MAX_LOAD) this.#grow();
    if (form.length < HEAD) return true;
    const head = headHash(form, 0);
    (this.#isHead ??= new Uint8Array(2 ** 16))[markOf(head)] = 1;
    const lengths = this.#lengths.get(head) ?? [];
    if (!lengths.includes(form.length))
      this.#lengths.set(
        head,
        [...lengths, form.length].sort((a, b) => a - b),
      );
    return true;
  }

  /** Whether that part of the text is a form. */
  has(text: string, at: number, length: number): boolean {
    return at + length <= text.length && this.#isTaken(this.#slotOf(text, at, at + length));
  }

  /** The first place from here on at which a form of at least `HEAD` characters may start, or else the end of the text. */
  skip(text: string, from: number): number {
    const isHead = this.#isHead;
    let head = 0;
    for (let at = from; isHead && at < text.length; at++) {
      head = (head << 8) ^ text.charCodeAt(at);
      if (isHead[markOf(head)] && at - from >= HEAD - 1) return at - (HEAD - 1);
    }
    return text.length;
  }

  /** The length of the longest form of at least `HEAD` characters that starts here, or 0. */
  longestAt(text: string, at: number): number {
    if (at + HEAD > text.length) return 0;
    const head = headHash(text, at);
    if (!this.#isHead?.[markOf(head)]) return 0;
    let [longest, hashed] = [0, 0];
    startHash();
    for (const length of this.#lengths.get(head) ?? []) {
      if (at + length > text.length) break;
      continueHash(text, at + hashed, at + length);
      hashed = length;
      if (this.#isTaken(this.#probe(low, high))) longest = length;
    }
    return longest;
  }

  #fill(slot: number, first: number, second: number, name: number): void {
    this.#slots[slot] = first;
    this.#slots[slot + 1] = second;
    this.#slots[slot + 2] = name;
  }

  #isTaken(slot: number): boolean {
    const name = this.#slots[slot + 2] ?? 0;
    if (name > 0) this.foundName = name - 1;
    return name > 0;
  }

  #slotOf(text: string, from: number, to: number): number {
    startHash();
    continueHash(text, from, to);
    return this.#probe(low, high);
  }

  /** The slot that holds a hash, or else the free one where it belongs. */
  #probe(first: number, second: number): number {
    const slots = this.#slots;
    // By scaling and not by a remainder, so that growing reads and writes both tables from front to back.
    let slot = Math.floor(((first >>> 0) / 2 ** 32) * (slots.length / SLOT)) * SLOT;
    while (slots[slot + 2] && (slots[slot] !== first || slots[slot + 1] !== second))
      slot = slot + SLOT < slots.length ? slot + SLOT : 0;
    return slot;
  }

  #grow(): void {
    const old = this.#slots;
    this.#slots = new Int32Array(SLOT * Math.ceil((1.5 * old.length) / SLOT));
    for (let from = 0; from < old.length; from += SLOT) {
      const [first, second, name] = [old[from] ?? 0, old[from + 1] ?? 0, old[from + 2] ?? 0];
      if (name > 0) this.#fill(this.#probe(first, second), first, second, name);
    }
  }
}

// The hash under way. It can be taken further, so that all the lengths of one head cost one pass.
let [low, high] = [0, 0];

function startHash(): void {
  low = high = 0x2545f491;
}

function continueHash(text: string, from: number, to: number): void {
  for (let at = from; at < to; at++) {
    const code = text.charCodeAt(at);
    low = Math.imul(low ^ code, 0x9e3779b1);
    low ^= low >>> 15;
    high = Math.imul(high + code, 0x85ebca6b);
    high ^= high >>> 13;
  }
}

/** A character is shifted out by the fourth after it, so `skip` can roll this along a text. */
function headHash(text: string, at: number): number {
  let hash = 0;
  for (let offset = 0; offset < HEAD; offset++) hash = (hash << 8) ^ text.charCodeAt(at + offset);
  return hash;
}

function markOf(head: number): number {
  return Math.imul(head, 0x9e3779b1) >>> 16;
}

import { isObject } from '@stride/protocol';
import { COLLECTION_STYLE, CORE_SCHEMA, EVENT_ID, getScalarValue, NOT_RESOLVED, SCALAR_STYLE } from 'js-yaml';
import type { Event, MappingEvent, ScalarEvent, SequenceEvent } from 'js-yaml';
import { BAD_TAG, MAX_DEPTH, TOO_DEEP, YamlMistake } from './parse-yaml.ts';

/** Reads an unquoted value that matches the pattern in another way than YAML 1.2 does. The first match counts. */
export type ScalarRule = [pattern: RegExp, read: (text: string) => unknown];

/** A value, and where it was written. */
export interface Placed {
  value: unknown;
  /** That of its key, if it has one. */
  offset: number;
  /** The text of a number or boolean. */
  typed?: string;
  members?: Placed[] | Map<string, Placed>;
}

const MAX_VALUES = 5_000_000;

/** Builds the data of a file from the parser's events, and keeps every value's place. Throws a `YamlMistake`. */
export class YamlComposer {
  readonly #text: string;
  readonly #events: Event[];
  readonly #rules: readonly ScalarRule[];
  /** Aliases can make a small file expand without end, so each counts for all that it stands for. */
  readonly #anchors = new Map<string, { placed: Placed; values: number; height: number }>();
  #next = 0;
  #values = 0;
  #deepest = 0;

  constructor(text: string, events: Event[], rules: readonly ScalarRule[]) {
    this.#text = text;
    this.#events = events;
    this.#rules = rules;
  }

  /** Empty documents before and after the real one are passed over. */
  document(): Placed {
    let found: Placed = { value: null, offset: 0 };
    while (this.#events[this.#next++]) {
      const root = this.#node(0, 0);
      this.#next++;
      if (found.value === null) found = root;
      else if (root.value !== null) {
        const marker = this.#text.lastIndexOf('\n---', root.offset) + 1;
        throw new YamlMistake(marker || root.offset, "A second YAML document starts here. Remove this '---' line.");
      }
    }
    return found;
  }

  #node(outerOffset: number, depth: number): Placed {
    const event = this.#events[this.#next++];
    if (!event || event.type === EVENT_ID.POP || event.type === EVENT_ID.DOCUMENT) return { value: null, offset: 0 };
    const anchor = event.anchorStart < 0 ? undefined : this.#text.slice(event.anchorStart, event.anchorEnd);
    if (event.type === EVENT_ID.ALIAS) return this.#alias(anchor ?? '', event.anchorStart - 1, depth);

    const [values, deepest] = [this.#values, this.#deepest];
    this.#deepest = depth;
    const placed = event.type === EVENT_ID.SCALAR ? this.#scalar(event, outerOffset) : this.#collection(event, depth);
    this.#count(1, placed.offset);
    if (anchor) this.#anchors.set(anchor, { placed, values: this.#values - values, height: this.#deepest - depth });
    this.#deepest = Math.max(deepest, this.#deepest);
    return placed;
  }

  #alias(name: string, offset: number, depth: number): Placed {
    const anchored = this.#anchors.get(name);
    if (!anchored) {
      throw new YamlMistake(offset, 'No anchor is defined before this alias. Put text that starts with * in quotes.');
    }
    this.#deepest = Math.max(this.#deepest, depth + anchored.height);
    if (this.#deepest > MAX_DEPTH) throw new YamlMistake(offset, TOO_DEEP);
    this.#count(anchored.values, offset);
    return { ...anchored.placed, offset };
  }

  #count(values: number, offset: number): void {
    if ((this.#values += values) > MAX_VALUES)
      throw new YamlMistake(offset, `The file holds more than ${MAX_VALUES} values.`);
  }

  #scalar(event: ScalarEvent, outerOffset: number): Placed {
    const typed = getScalarValue(this.#text, event);
    const offset = event.valueStart < 0 ? outerOffset : startOf(event);
    const value = this.#resolve(event, typed);
    return typeof value === 'number' || typeof value === 'boolean' ? { value, offset, typed } : { value, offset };
  }

  #resolve(event: ScalarEvent, typed: string): unknown {
    if (event.tagStart >= 0) {
      // With an unknown tag, as in `password: !abc`, a parser would go on with an empty value.
      const name = this.#tagOf(event);
      const tag = CORE_SCHEMA.lookupScalarTag(name);
      const value = tag ? tag.resolve(typed, true, name) : NOT_RESOLVED;
      if (value === NOT_RESOLVED) throw new YamlMistake(event.tagStart, BAD_TAG);
      return value;
    }
    if (event.style !== SCALAR_STYLE.PLAIN) return typed;
    const rule = this.#rules.find(([pattern]) => pattern.test(typed));
    return rule ? rule[1](typed) : CORE_SCHEMA.resolveImplicitScalarTag(typed).value;
  }

  #tagOf({ tagStart, tagEnd }: ScalarEvent | SequenceEvent | MappingEvent): string {
    return this.#text.slice(tagStart, tagEnd).replace(/^!!/, 'tag:yaml.org,2002:');
  }

  #collection(event: SequenceEvent | MappingEvent, depth: number): Placed {
    if (event.tagStart >= 0 && !/2002:(map|seq)$/.test(this.#tagOf(event)))
      throw new YamlMistake(event.tagStart, BAD_TAG);
    if (event.type === EVENT_ID.MAPPING) return this.#map(event, depth);
    const members: Placed[] = [];
    while (!this.#endsHere()) members.push(this.#node(event.start, depth + 1));
    return { value: members.map(({ value }) => value), offset: event.start, members };
  }

  #map({ start, style }: MappingEvent, depth: number): Placed {
    const members = new Map<string, Placed>();
    let merged: Placed[] = [];
    while (!this.#endsHere()) {
      const keyEvent = this.#events[this.#next++];
      if (keyEvent?.type !== EVENT_ID.SCALAR) {
        throw new YamlMistake(start, 'A list or map cannot be a key. Put text that starts with { or [ in quotes.');
      }
      const key = getScalarValue(this.#text, keyEvent);
      const offset = keyEvent.valueStart < 0 ? start : startOf(keyEvent);
      const member = this.#node(offset, depth + 1);
      const isPlain = keyEvent.style === SCALAR_STYLE.PLAIN;
      if (isPlain && style === COLLECTION_STYLE.FLOW && member.value === null && key.includes(':')) {
        throw new YamlMistake(offset, "Put a space after the ':' here.");
      }
      if (members.has(key)) throw new YamlMistake(offset, 'This key is given twice. Remove one of the two.');
      member.offset = offset;
      if (isPlain && key === '<<') merged = merged.concat(Array.isArray(member.members) ? member.members : member);
      else members.set(key, member);
    }
    for (const other of merged) {
      if (!isObject(other.value)) throw new YamlMistake(other.offset, "'<<' must be followed by the alias of a map.");
      other.members?.forEach((member, key) => members.has(String(key)) || members.set(String(key), member));
    }
    const value: Record<string, unknown> = {};
    for (const [key, member] of members) {
      if (key === '__proto__') Object.defineProperty(value, key, { value: member.value, enumerable: true });
      else value[key] = member.value;
    }
    return { value, offset: start, members };
  }

  #endsHere(): boolean {
    const isEnd = (this.#events[this.#next]?.type ?? EVENT_ID.POP) === EVENT_ID.POP;
    if (isEnd) this.#next++;
    return isEnd;
  }
}

function startOf({ valueStart, style }: ScalarEvent): number {
  return style === SCALAR_STYLE.SINGLE_QUOTED || style === SCALAR_STYLE.DOUBLE_QUOTED ? valueStart - 1 : valueStart;
}

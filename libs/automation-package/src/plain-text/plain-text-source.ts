import { Source } from '@stride/config';
import type { Path, Position } from '@stride/config';
import { isObject } from '@stride/protocol';
import type { BlockName } from '../plan.ts';
import { readAsserts } from './asserts.ts';
import { Line, LineProblem } from './line.ts';
import { splitSteps } from './split-steps.ts';
import type { WrittenStep } from './split-steps.ts';
import { OPENING_STEPS, readAssignments, readKeywordCall, readPlanCall, SINGLE_STEPS } from './steps.ts';
import type { Draft } from './steps.ts';

/** A node as YAML data. */
type Item = Record<string, Draft['fields']>;

/** Something that an `End` or `EndFunction` closes. */
interface Frame {
  owner: Draft;
  steps: Item[];
  position: Position;
  closer: 'End' | 'EndFunction';
  /** The node that got all steps of `owner`, so that it could have a `BeforeSequence` or `AfterSequence`. */
  inner?: Draft;
}

const BLOCK_WORDS = new Map<string, BlockName>([
  ['Before', 'before'],
  ['After', 'after'],
  ['BeforeSequence', 'before'],
  ['AfterSequence', 'after'],
  ['BeforeThread', 'beforeThread'],
  ['AfterThread', 'afterThread'],
]);

const MAX_DEPTH = 100;

/** A plain-text plan, turned into the data of a YAML plan. */
export class PlainTextSource extends Source {
  readonly data: { root: Item; functions: { attributes: Record<string, string>; root: Item }[] };
  readonly #positions = new Map<unknown, Position>();
  readonly #lists = new Map<Draft['fields'], Partial<Record<BlockName | 'children', Item[]>>>();
  readonly #start: Position;
  readonly #outerFrames: Frame[] = [];
  #frame: Frame;
  #position: Position;
  #comments: string[] = [];

  constructor(file: string, content: string, rootControl: string) {
    super();
    this.#position = this.#start = { file, line: 1, column: 1 };
    const root = { control: rootControl, fields: {} };
    this.data = { root: this.#itemOf(root), functions: [] };
    this.#frame = { owner: root, steps: this.#listOf(root, 'children'), position: this.#start, closer: 'End' };
    for (const step of splitSteps(content)) this.#tryToRead(step);
    for (const { position, closer } of [...this.#outerFrames, this.#frame].slice(1)) {
      this.problems.push({ ...position, message: `No '${closer}' closes this.` });
    }
  }

  positionOf(path: Path): Position {
    let [value, position]: [unknown, Position] = [this.data, this.#start];
    for (const step of path) {
      value = Array.isArray(value) ? value[Number(step)] : isObject(value) ? value[String(step)] : undefined;
      position = this.#positions.get(value) ?? position;
    }
    return position;
  }

  asTyped(value: unknown): unknown {
    return value;
  }

  #tryToRead({ text, line, column, comments, isOpen }: WrittenStep): void {
    this.#position = { ...this.#start, line, column };
    this.#comments = comments;
    try {
      if (isOpen) throw new LineProblem("This step starts with '-', and no line ends it with another.");
      if (text.trim()) this.#read(text.trim());
    } catch (error) {
      if (!(error instanceof LineProblem)) throw error;
      this.problems.push({ ...this.#position, message: error.message });
    }
  }

  #read(text: string): void {
    const [word = ''] = text.split(/\s/, 1);
    const rest = new Line(text.slice(word.length));
    const [opening, single, block] = [OPENING_STEPS.get(word), SINGLE_STEPS.get(word), BLOCK_WORDS.get(word)];
    if (opening) return this.#openNode(() => opening(rest));
    if (block) return this.#openBlock(word, block, rest);
    if (word === 'End' || word === 'EndFunction') return this.#close(word, rest);
    if (word === 'Function') return this.#openFunction(rest);
    if (word === 'Assert') return this.#addToLastCall(readAsserts(rest));
    if (word === 'Set') return this.#add(readAssignments(rest));
    if (word === 'Call' && rest.take(/plan\s/y)) return this.#add([readPlanCall(rest)]);
    const into = word === 'PerformanceAssert' ? this.#listOf(this.#frame.owner, 'after') : undefined;
    return this.#add([single ? single(rest) : readKeywordCall(new Line(text))], into);
  }

  #add(drafts: Draft[], steps = this.#frame.steps): void {
    const [name, ...description] = this.#comments;
    const expression = name && /^\|(.+)\|$/.exec(name)?.[1];
    for (const draft of drafts) {
      if (name) draft.fields.nodeName = expression ? { expression } : name;
      if (description.length > 0) draft.fields.description = description.join('\n');
      steps.push(this.#itemOf(draft));
    }
  }

  #addToLastCall(drafts: Draft[]): void {
    const fields = this.#frame.steps.at(-1)?.callKeyword;
    if (!fields) throw new LineProblem("An 'Assert' must come right after the keyword whose output it tests.");
    this.#add(drafts, this.#listOf({ control: 'callKeyword', fields }, 'children'));
  }

  #openNode(read: () => Draft): void {
    // After a mistake something is opened all the same, so that the `End` is not reported too.
    let draft: Draft = { control: 'sequence', fields: {} };
    try {
      draft = read();
    } finally {
      if (this.#outerFrames.length <= MAX_DEPTH) this.#add([draft]);
      this.#open(draft, this.#listOf(draft, 'children'));
    }
    if (this.#outerFrames.length === MAX_DEPTH + 1) throw new LineProblem(`Blocks nest more than ${MAX_DEPTH} deep.`);
  }

  #openBlock(word: string, block: BlockName, rest: Line): void {
    const owner = word.endsWith('Sequence') ? this.#sequenceOfSteps() : this.#frame.owner;
    const isMisplaced = word.endsWith('Thread') && owner.control !== 'threadGroup';
    this.#open(owner, isMisplaced ? [] : this.#listOf(owner, block));
    if (isMisplaced) throw new LineProblem(`'${word}' belongs in a 'ThreadGroup'.`);
    rest.end();
  }

  /** In a loop, the blocks of this sequence run in every iteration. */
  #sequenceOfSteps(): Draft {
    const frame = this.#frame;
    if (frame.owner.control === 'sequence') return frame.owner;
    if (frame.inner) return frame.inner;
    const [inner, outerSteps] = [{ control: 'sequence', fields: {} }, frame.steps];
    frame.steps = this.#listOf(inner, 'children');
    for (const step of outerSteps.splice(0, Infinity, this.#itemOf(inner))) frame.steps.push(step);
    return (frame.inner = inner);
  }

  #openFunction(rest: Line): void {
    const root = { control: 'sequence', fields: {} };
    this.#open(root, this.#listOf(root, 'children'), 'EndFunction');
    const attributes = Object.fromEntries([...rest.pairs('quoted')].map(([key, code]) => [key, code.slice(1, -1)]));
    if (!attributes.name) rest.fail('name="..."');
    this.data.functions.push({ attributes, root: this.#itemOf(root) });
  }

  #open(owner: Draft, steps: Item[], closer: Frame['closer'] = 'End'): void {
    this.#outerFrames.push(this.#frame);
    this.#frame = { owner, steps, position: this.#position, closer };
  }

  #close(word: string, rest: Line): void {
    const { closer, position } = this.#frame;
    const outer = this.#outerFrames.pop();
    if (!outer) throw new LineProblem(`This '${word}' has nothing to close.`);
    this.#frame = outer;
    if (word !== closer) throw new LineProblem(`Expected '${closer}' here, to close line ${position.line}.`);
    rest.end();
  }

  #itemOf({ control, fields }: Draft): Item {
    const item = { [control]: fields };
    this.#positions.set(item, this.#position);
    return item;
  }

  #listOf({ fields }: Draft, name: BlockName | 'children'): Item[] {
    const lists = this.#lists.get(fields) ?? {};
    this.#lists.set(fields, lists);
    const steps = (lists[name] ??= []);
    fields[name] = name === 'children' ? steps : { steps };
    return steps;
  }
}

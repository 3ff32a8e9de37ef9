import { flag } from '@stride/config';
import type { Path, Problem, Source } from '@stride/config';
import { isObject, suggest } from '@stride/protocol';
import { BLOCK_FIELDS, CONTROLS, isControl, LEAF_CONTROLS, REFUSED_CONTROLS } from '../controls.ts';
import type { Control } from '../controls.ts';
import { withDefaults } from '../fields.ts';
import { blocksOf, makeNode, walk } from '../plan.ts';
import type { Block, BlockName, PlanNode } from '../plan.ts';
import { doubtsAbout } from './doubts.ts';
import { FieldReader } from './field-reader.ts';
import { nameNode } from './names.ts';
import type { Reading } from './reading.ts';
import { checkStrayKeys, itemsOf, soleEntry } from './shapes.ts';

/** How a file is written. */
export interface Dialect {
  /** The key that names a schema below 1.1.0, if one does. */
  oldSchemaKey?: 'version' | 'schemaVersion' | undefined;
  plainText?: PlanNode['plainText'];
}

/** Schema 1.0.0 wrote blocks as these children. */
export const OLD_BLOCKS = new Map<string, BlockName>([
  ['beforeSequence', 'before'],
  ['afterSequence', 'after'],
  ['beforeThread', 'beforeThread'],
  ['afterThread', 'afterThread'],
]);

/** Step 26 knew these on a session, and later versions ignore them. */
const RETIRED_FIELDS = ['dockerImage', 'containerUser', 'containerCommand'];
/** Step takes nothing but text for these. */
const TEXT_ONLY: Partial<Record<Control, string>> = { set: 'value', echo: 'text', case: 'value', assert: 'expected' };
const TESTS: readonly Control[] = ['assert', 'check', 'performanceAssert'];
const GROOVY_LITERAL = /^(true|false|-?(0|[1-9]\d*)(\.\d+)?)$/;

/** Reads the nodes of one plan. */
export class NodeReader {
  readonly #reading: Reading;
  readonly #source: Source;
  readonly #dialect: Dialect;
  readonly #fields: FieldReader;

  constructor(reading: Reading, source: Source, dialect: Dialect) {
    this.#reading = reading;
    this.#source = source;
    this.#dialect = dialect;
    this.#fields = new FieldReader(reading, source);
  }

  get refusals(): Problem[] {
    return this.#fields.refusals;
  }

  read(value: unknown, outerPath: Path, isInBlock = false): PlanNode | undefined {
    const entry = this.#entry(value, outerPath);
    if (!entry) return undefined;
    const [control, given] = entry;
    const path = [...outerPath, control];
    if (isControl(control)) return this.#readControl(control, given, path, isInBlock);
    if (REFUSED_CONTROLS.has(control)) {
      this.#fields.refuse(path, `The control '${control}' is not supported: ${REFUSED_CONTROLS.get(control)}.`);
    } else if (OLD_BLOCKS.has(control)) {
      const remedy = `Give the node above the field '${OLD_BLOCKS.get(control)}: {steps: [...]}'.`;
      this.#source.report(path, `'${control}' is a control only among the 'children' of schema 1.0.0. ${remedy}`);
    } else {
      this.#source.report(path, `Unknown control '${control}'. ${suggest(control, Object.keys(CONTROLS), 'controls')}`);
    }
    return undefined;
  }

  #entry(value: unknown, path: Path): ReturnType<typeof soleEntry> {
    return soleEntry(this.#source, value, path, { what: 'control', example: 'callKeyword: {keyword: Pay}' });
  }

  #readControl(control: Control, given: Record<string, unknown>, path: Path, isInBlock: boolean): PlanNode {
    const source = this.#source;
    const hidesContent = (key: string) => typeof given[key] === 'object' && !RETIRED_FIELDS.includes(key);
    checkStrayKeys(source, given, path, keysOf(control), hidesContent);

    const wasSkipping = this.#fields.isSkipping;
    this.#fields.isSkipping ||= given.skipNode !== undefined && flag.safeParse(given.skipNode).data === true;
    const flawsBefore = source.problems.length + this.refusals.length;
    const fields = this.#fields.read(CONTROLS[control], this.#withTypedScalar(control, given, path), path);
    const node = makeNode(this.#reading.nextId(), control, source.positionOf(path), fields);
    node.isFlawed = source.problems.length + this.refusals.length > flawsBefore;
    node.plainText = this.#dialect.plainText;
    nameNode(node, this.#reading.secrets);
    for (const name of blocksOf(control)) {
      if (given[name] !== undefined && given[name] !== null) node[name] = this.#readBlock(given[name], [...path, name]);
    }
    this.#readChildren(node, given.children, [...path, 'children'], isInBlock);
    if (node.control === 'callPlan' && node.fields.planId) {
      const remedy = "Put that plan in the package, and call it with 'selectionAttributes: [name: ...]'.";
      this.#fields.refuse([...path, 'planId'], `'planId' names a plan on a Step server. ${remedy}`);
    }
    if (!this.#fields.isSkipping) for (const doubt of doubtsAbout(node, given)) source.warn(path, doubt);
    this.#fields.isSkipping = wasSkipping;
    return node;
  }

  /** A number or boolean stands for its text. Only a variable that is set to one keeps its type. */
  #withTypedScalar(control: Control, given: Record<string, unknown>, path: Path): Record<string, unknown> {
    const key = TEXT_ONLY[control];
    if (key === undefined || (typeof given[key] !== 'number' && typeof given[key] !== 'boolean')) return given;
    this.#reading.note(this.#source, [...path, key], `Step takes only text for '${key}'. Put it in quotes.`);
    const typed = String(this.#source.asTyped(given[key], [...path, key]));
    // A loop stops only for the text "true".
    const keepsType = control === 'set' && given.key !== 'break' && GROOVY_LITERAL.test(typed);
    return keepsType ? { ...given, value: { expression: typed } } : given;
  }

  #readChildren(node: PlanNode, value: unknown, path: Path, isInBlock: boolean): void {
    const { oldSchemaKey } = this.#dialect;
    const judges: PlanNode[] = [];
    for (const [item, at] of itemsOf(this.#source, value, path)) {
      const block = oldSchemaKey && isObject(item) ? OLD_BLOCKS.get(Object.keys(item)[0] ?? '') : undefined;
      const child = block ? this.#readOldBlock(node, block, item, at) : this.read(item, at, isInBlock);
      if (child && oldSchemaKey && !isInBlock && child.control === 'performanceAssert') {
        judges.push(child);
        if (oldSchemaKey === 'schemaVersion') {
          this.#reading.note(this.#source, at, "Step moves this to 'after' only if the file's key is 'version'.");
        }
      } else if (child) {
        node.children.push(child);
      }
    }
    if (judges.length > 0) (node.after ??= this.#emptyBlock({}, path)).steps.push(...judges);
    if (node.children.length > 0 && LEAF_CONTROLS.includes(node.control)) {
      // A test that silently never runs would pass a failure.
      const hidesTest = node.children.some((child) => walk(child).some(({ control }) => TESTS.includes(control)));
      this.#source[hidesTest ? 'report' : 'warn'](path, `'${node.control}' runs no children. Move them up beside it.`);
      node.children = [];
    }
  }

  /** The first of its kind supplies the block's `continueOnError`. */
  #readOldBlock(node: PlanNode, name: BlockName, item: unknown, outerPath: Path): undefined {
    const [wrapper = '', given] = this.#entry(item, outerPath) ?? [];
    const path = [...outerPath, wrapper];
    if (!given) return;
    if (!blocksOf(node.control).includes(name)) this.#source.report(path, `'${wrapper}' belongs in a 'threadGroup'.`);
    checkStrayKeys(this.#source, given, path, keysOf('sequence'), (key) => typeof given[key] === 'object');
    this.#reading.note(this.#source, path, `Step refuses '${wrapper}' in a package. Use the field '${name}'.`);
    const block = (node[name] ??= this.#emptyBlock(given, path));
    block.steps = [...block.steps, ...this.#readSteps(given.children, [...path, 'children'])];
  }

  #readBlock(value: unknown, path: Path): Block | undefined {
    if (!isObject(value)) {
      this.#source.report(path, `'${String(path.at(-1))}' must be a map with its list under 'steps:'.`);
      return undefined;
    }
    checkStrayKeys(this.#source, value, path, ['continueOnError', 'steps'], () => true);
    return { ...this.#emptyBlock(value, path), steps: this.#readSteps(value.steps, [...path, 'steps']) };
  }

  #emptyBlock(given: Record<string, unknown>, path: Path): Block {
    const { fields, computed } = this.#fields.read(BLOCK_FIELDS, given, path);
    return { fields: withDefaults(BLOCK_FIELDS, fields), computed, steps: [] };
  }

  #readSteps(value: unknown, path: Path): PlanNode[] {
    return itemsOf(this.#source, value, path).flatMap(([item, at]) => this.read(item, at, true) ?? []);
  }
}

const knownKeys = new Map<Control, string[]>();

function keysOf(control: Control): string[] {
  const keys = knownKeys.get(control) ?? [...Object.keys(CONTROLS[control]), 'children', ...blocksOf(control)];
  knownKeys.set(control, keys);
  return keys;
}

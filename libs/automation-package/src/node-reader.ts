import { flag } from '@stride/config';
import type { Path, Problem, YamlSource } from '@stride/config';
import { isObject, suggest } from '@stride/protocol';
import * as z from 'zod';
import { CONTROLS, isControl, UNSUPPORTED_CONTROLS } from './controls.ts';
import type { Control } from './controls.ts';
import { doubtsAbout } from './doubts.ts';
import { BLOCKS } from './plan.ts';
import type { Block, BlockName, PlanNode } from './plan.ts';
import { checkStrayKeys, fieldsOf, isExpression, itemsOf, soleEntry } from './reading.ts';

const block = z.strictObject({ continueOnError: flag.default(false), steps: z.unknown().optional() });
const SUPPORTED = Object.keys(CONTROLS);
/** Step 26 knew these on a session, and later versions ignore them. */
const RETIRED_FIELDS = ['dockerImage', 'containerUser', 'containerCommand'];

/** Reads the nodes of one plan. Mistakes go to the source, and what Stride does not run to `refusals`. */
export class NodeReader {
  readonly refusals: Problem[] = [];
  readonly #source: YamlSource;
  readonly #nextId: () => number;

  constructor(source: YamlSource, nextId: () => number) {
    this.#source = source;
    this.#nextId = nextId;
  }

  read(value: unknown, outerPath: Path): PlanNode | undefined {
    const entry = soleEntry(this.#source, value, outerPath, {
      what: 'control',
      example: 'callKeyword: {keyword: Pay}',
    });
    if (!entry) return undefined;
    const [control, given] = entry;
    const path = [...outerPath, control];
    if (isControl(control)) return this.#readControl(control, given, path);
    if (UNSUPPORTED_CONTROLS.includes(control)) {
      this.#refuse(path, `The control '${control}' is not supported. Stride runs: ${SUPPORTED.join(', ')}.`);
    } else {
      const hint = suggest(control, [...SUPPORTED, ...UNSUPPORTED_CONTROLS], 'controls');
      this.#source.report(path, `Unknown control '${control}'. ${hint}`);
    }
    return undefined;
  }

  #readControl(control: Control, given: Record<string, unknown>, path: Path): PlanNode | undefined {
    const source = this.#source;
    const schema = CONTROLS[control];
    const blocks = control === 'threadGroup' ? BLOCKS : (['before', 'after'] as const);
    const known = [...Object.keys(schema.shape), 'children', ...blocks];
    checkStrayKeys(
      source,
      given,
      path,
      known,
      (key) => typeof given[key] === 'object' && !RETIRED_FIELDS.includes(key),
    );

    const isRefused = this.#refuseFields(control, given, path);
    const fields = isRefused ? undefined : source.check(schema, given, path);
    if (control === 'assert' && given.children !== undefined) {
      source.report(
        [...path, 'children'],
        "An assert runs no children. Move them up beside it, below the 'callKeyword'.",
      );
    }
    for (const doubt of doubtsAbout(control, given)) source.warn(path, doubt);
    const children = this.#readList(given.children, [...path, 'children']);
    const blockEntries = blocks.map((name) => [name, this.#readBlock(name, given[name], [...path, name])]);
    if (!fields) return undefined;
    const defaultName = 'keyword' in fields ? fields.keyword : control.charAt(0).toUpperCase() + control.slice(1);
    const name = fields.nodeName ?? defaultName;
    const position = source.positionOf(path);
    return { id: this.#nextId(), control, name, position, fields, children, ...Object.fromEntries(blockEntries) };
  }

  #readList(value: unknown, path: Path): PlanNode[] {
    return itemsOf(this.#source, value, path).flatMap((item) => this.read(...item) ?? []);
  }

  #readBlock(name: BlockName, value: unknown, path: Path): Block | undefined {
    if (value === undefined) return undefined;
    if (!isObject(value)) this.#source.report(path, `'${name}' must be a map with its list under 'steps:'.`);
    if (!isObject(value) || this.#refuseExpressions(value.continueOnError, [...path, 'continueOnError'], 0, 0)) {
      return undefined;
    }
    const fields = this.#source.check(block, fieldsOf(this.#source, value, path), path);
    if (!fields) return undefined;
    const steps = this.#readList(fields.steps, [...path, 'steps']);
    if (name === 'before' && steps.length > 0 && steps.every((step) => step.fields.skipNode)) {
      this.#source.warn(path, "Every step of this 'before' is skipped, so its node's own work is not run either.");
    }
    return { continueOnError: fields.continueOnError, steps };
  }

  #refuseFields(control: Control, given: Record<string, unknown>, path: Path): boolean {
    const before = this.refusals.length;
    for (const key of Object.keys(CONTROLS[control].shape)) {
      // An input may be an expression, and so may its direct members. Deeper ones are plain data.
      const depth = key === 'inputs' || key === 'routing' ? 3 : key === 'keyword' ? 1 : 0;
      this.#refuseExpressions(given[key], [...path, key], depth, depth === 3 ? 2 : 0);
    }
    if (control === 'callKeyword') {
      const attributes = isObject(given.keyword) ? Object.keys(given.keyword) : [];
      const other = attributes.find((name) => name !== 'name' && name !== 'expression');
      if (other)
        this.#refuse(
          [...path, 'keyword', other],
          `Selecting a keyword by '${other}' is not supported. Give its name alone.`,
        );
      if (given.resultMap) this.#refuse([...path, 'resultMap'], "'resultMap' is not supported.");
      if (flag.safeParse(given.remote).data === false) {
        this.#refuse([...path, 'remote'], "'remote: false' is not supported. Node keywords run on an agent.");
      }
    }
    return this.refusals.length > before;
  }

  /** Looks `depth` levels down, of which the first `skip` are structure. Returns whether it found any. */
  #refuseExpressions(value: unknown, path: Path, depth: number, skip: number): boolean {
    if (skip <= 0 && isExpression(value)) {
      const field = path.findLast((step) => typeof step === 'string');
      this.#refuse(path, `'${field}' is an expression, and expressions are not supported. Write a literal value.`);
      return true;
    }
    if (depth === 0 || typeof value !== 'object' || value === null) return false;
    const pathTo = (key: string) => [...path, Array.isArray(value) ? Number(key) : key];
    return Object.entries(value)
      .map(([key, member]) => this.#refuseExpressions(member, pathTo(key), depth - 1, skip - 1))
      .includes(true);
  }

  #refuse(path: Path, message: string): void {
    this.refusals.push({ ...this.#source.positionOf(path), message });
  }
}

import type { Position, Problem } from '@stride/config';
import { CONTROLS } from './controls.ts';
import type { Control, FieldsOf } from './controls.ts';
import { withDefaults } from './fields.ts';
import type { Fields } from './fields.ts';
import type { Keyword } from './keyword.ts';

export type { Control } from './controls.ts';

export interface Plan {
  name: string;
  categories: string[];
  position: Position;
  /** Undefined when the root itself is refused. */
  root: PlanNode | undefined;
  /** What the plan uses that Stride does not run. A plan that has any must not be started. */
  refusals: Problem[];
}

/** In the order they run, the node's children coming after the first two. */
export const BLOCKS = ['before', 'beforeThread', 'afterThread', 'after'] as const;
export type BlockName = (typeof BLOCKS)[number];

export function blocksOf(control: Control): readonly BlockName[] {
  return control === 'threadGroup' ? BLOCKS : ['before', 'after'];
}

export interface Block extends Fields<{ continueOnError: boolean }> {
  steps: PlanNode[];
}

export interface NodeOf<Name extends Control> extends Fields<FieldsOf<Name>>, Record<BlockName, Block | undefined> {
  /** Unique within its package. */
  id: number;
  control: Name;
  name: string;
  /** The name, or for an unnamed node a few words on what it does. */
  label: string;
  position: Position;
  children: PlanNode[];
  /** Whether one of its fields could not be read, and so has its default. */
  isFlawed: boolean;
  /** Set if it comes from a plain-text file, which may define keywords of its own. */
  plainText: { keywords: Keyword[] } | undefined;
}

export type PlanNode = { [Name in Control]: NodeOf<Name> }[Control];

/** A node with nothing below it. `given` has been checked against the fields of `control`. */
export function makeNode(id: number, control: Control, position: Position, given: Fields<object>): PlanNode {
  const name = control.charAt(0).toUpperCase() + control.slice(1);
  const node: NodeOf<Control> = {
    id,
    control,
    name,
    label: name,
    position,
    fields: withDefaults(CONTROLS[control], given.fields),
    computed: given.computed,
    children: [],
    before: undefined,
    beforeThread: undefined,
    afterThread: undefined,
    after: undefined,
    isFlawed: false,
    plainText: undefined,
  };
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the fields are those of this control
  return node as PlanNode;
}

export function isComputed({ computed }: Fields<unknown>, key: string): boolean {
  return computed.some((field) => field.key === key);
}

/** A node and all below it. `enter` can leave a branch out. */
export function walk(root: PlanNode, enter = (_node: PlanNode) => true): PlanNode[] {
  const nodes: PlanNode[] = [];
  const visit = (node: PlanNode) => {
    if (!enter(node)) return;
    nodes.push(node);
    node.children.forEach(visit);
    for (const block of BLOCKS) node[block]?.steps.forEach(visit);
  };
  visit(root);
  return nodes;
}

/** The nodes of a plan that may run. */
export function activeNodes({ root }: Plan): PlanNode[] {
  return root ? walk(root, ({ fields }) => !fields.skipNode) : [];
}

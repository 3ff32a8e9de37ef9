import type { Position, Problem } from '@stride/config';
import type { Control, FieldsOf } from './controls.ts';

export type { Control } from './controls.ts';

export interface Plan {
  name: string;
  categories: string[];
  /** Undefined when the root itself is refused. */
  root: PlanNode | undefined;
  /** What the plan uses that Stride does not run. A plan that has any must not be started. */
  refusals: Problem[];
}

/** In the order they run, the node's children coming after the first two. */
export const BLOCKS = ['before', 'beforeThread', 'afterThread', 'after'] as const;
export type BlockName = (typeof BLOCKS)[number];

export interface Block {
  continueOnError: boolean;
  steps: PlanNode[];
}

export type NodeOf<Name extends Control> = {
  /** Unique within its package. */
  id: number;
  control: Name;
  name: string;
  position: Position;
  fields: FieldsOf<Name>;
  children: PlanNode[];
} & Partial<Record<BlockName, Block>>;

export type PlanNode = { [Name in Control]: NodeOf<Name> }[Control];

/** A node and all below it. `enter` can leave a branch out. */
export function* walk(node: PlanNode, enter = (_node: PlanNode) => true): Generator<PlanNode> {
  if (!enter(node)) return;
  yield node;
  for (const child of [...node.children, ...BLOCKS.flatMap((block) => node[block]?.steps ?? [])])
    yield* walk(child, enter);
}

/** The names of the keywords that a plan may call. */
export function calledKeywords({ root }: Plan): Set<string> {
  const nodes = root ? [...walk(root, ({ fields }) => !fields.skipNode)] : [];
  return new Set(nodes.flatMap((node) => (node.control === 'callKeyword' ? node.fields.keyword : [])));
}

import type { Problem } from '@stride/config';
import type { Computed } from './fields.ts';
import type { Plan } from './plan.ts';

interface Named {
  name: string;
  /** Those beside its name, such as `application` and `version`. */
  attributes: Record<string, string>;
}

export interface NodeKeyword extends Named {
  kind: 'node';
  /** The npm project: a folder or a zip, relative to the package. */
  project: string;
  callTimeoutMs: number;
  /** Replaces `callTimeoutMs` at each call. */
  computedTimeout?: Computed | undefined;
  routing: Record<string, string>;
}

/** A keyword whose body is a plan. */
export interface CompositeKeyword extends Named {
  kind: 'composite';
  plan: Plan;
}

/** A keyword that Stride cannot run. It stops only the plans that call it. */
export interface RefusedKeyword extends Named {
  kind: 'refused';
  refusal: Problem;
}

export type Keyword = NodeKeyword | CompositeKeyword | RefusedKeyword;

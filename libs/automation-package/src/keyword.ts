import type { Problem } from '@stride/config';
import type { Computed } from './fields.ts';
import type { Plan } from './plan.ts';

export const MIN_CALL_TIMEOUT_MS = 100;
/** Java adds its offsets to this in 32 bits. */
export const MAX_CALL_TIMEOUT_MS = 2_000_000_000;

interface Named {
  name: string;
  /** Those beside its name, such as `application` and `version`. */
  attributes: Record<string, string>;
}

/** A file or folder that agents download. */
export interface KeywordFile {
  /** From the package's root. An absolute path is no part of the package, so `.apignore` does not apply to it. */
  path: string;
  /** It travels as one archive with the ending of this name, also if it is a folder. */
  packedAs?: string;
  /** The path names a part of a Step installation instead. */
  isOfStep?: boolean;
}

/** A file travels as the two properties `<name>.id` and `<name>.version`. */
export type CallProperties = Record<string, string | KeywordFile>;

/** What a keyword's type puts into each of its calls. */
export interface Envelope {
  handler: string;
  handlerPackage?: KeywordFile | undefined;
  /** For the agent's handlers. */
  outer: CallProperties;
  /** Laid over the variables of the plan. */
  inner: CallProperties;
}

/** Where the calls of a keyword go, and in what form. */
export interface Dispatch {
  /** The `$agenttype` of its tokens. */
  agentType: string;
  /** What else a token must offer, from attribute to pattern. Unlike routing, this holds in local runs too. */
  criteria: Record<string, string>;
  envelope: Envelope;
}

/** A keyword that runs on an agent. */
export interface AgentKeyword extends Named, Dispatch {
  kind: 'agent';
  /** As a package writes it, such as `Node`. */
  type: string;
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

export type Keyword = AgentKeyword | CompositeKeyword | RefusedKeyword;

/** Every file that the calls of a keyword name. */
export function filesOf({ envelope: { handlerPackage, outer, inner } }: Dispatch): KeywordFile[] {
  return [handlerPackage, ...Object.values(outer), ...Object.values(inner)].filter((one) => typeof one === 'object');
}

import type { Value } from '../values/value.ts';

/** `at` is the offset that an error points to. */
export type Node = { at: number } & (
  | { kind: 'literal'; value: Value }
  | { kind: 'template'; parts: Node[] }
  | { kind: 'name'; name: string }
  | { kind: 'list'; items: Node[] }
  | { kind: 'map'; entries: MapEntry[] }
  | { kind: 'spread'; operand: Node }
  | { kind: 'closure'; parameters: Declared[] | undefined; body: Statement[] }
  | { kind: 'unary'; operator: string; operand: Node }
  | { kind: 'increment'; operator: string; isPrefix: boolean; target: Node }
  | { kind: 'binary'; operator: string; left: Node; right: Node }
  | { kind: 'typed'; operator: 'as' | 'cast' | 'instanceof' | '!instanceof'; operand: Node; type: TypeName }
  | { kind: 'conditional'; condition: Node; whenTrue: Node | undefined; whenFalse: Node }
  | { kind: 'assign'; operator: string; target: Node; value: Node }
  | { kind: 'property'; access: Access; target: Node; name: Node }
  | { kind: 'index'; access: Access; target: Node; index: Node }
  | { kind: 'method'; access: Access; target: Node; name: Node; args: Node[] }
  | { kind: 'function'; name: string; args: Node[] }
  | { kind: 'new'; type: TypeName; args: Node[] }
);

export type Access = '.' | '?.' | '*.';

/** Without a key it is `*: other`. */
export interface MapEntry {
  key: Node | undefined;
  value: Node;
}

export interface TypeName {
  at: number;
  name: string;
}

export interface Declared {
  at: number;
  name: string;
  type: TypeName | undefined;
  initial: Node | undefined;
}

export type Statement = { at: number } & (
  | { kind: 'expression'; value: Node }
  | { kind: 'declare'; variables: Declared[] }
  | { kind: 'unpack'; variables: Declared[]; value: Node }
  | { kind: 'define'; name: string; type: TypeName | undefined; parameters: Declared[]; body: Statement[] }
  | { kind: 'import'; name: string }
  | { kind: 'if'; condition: Node; whenTrue: Statement[]; whenFalse: Statement[] }
  | {
      kind: 'loop';
      start: Statement[];
      condition: Node | undefined;
      step: Node[];
      testsFirst: boolean;
      body: Statement[];
    }
  | { kind: 'for-in'; variable: Declared; source: Node; body: Statement[] }
  | { kind: 'switch'; subject: Node; cases: { test: Node | undefined; body: Statement[] }[] }
  | { kind: 'try'; body: Statement[]; catches: Catch[]; cleanUp: Statement[] }
  | { kind: 'assert'; condition: Node; text: string; message: Node | undefined }
  | { kind: 'throw'; value: Node }
  | { kind: 'return'; value: Node | undefined }
  | { kind: 'break' | 'continue' }
);

export interface Catch {
  types: TypeName[];
  variable: Declared;
  body: Statement[];
}

export type NodeOf<Kind> = Extract<Node, { kind: Kind }>;
export type StatementOf<Kind> = Extract<Statement, { kind: Kind }>;

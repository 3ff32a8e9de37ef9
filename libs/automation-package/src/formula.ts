import type { Position } from '@stride/config';
import type { Expression } from '@stride/expressions';

/** An expression at its place in a package. */
export class Formula {
  readonly expression: Expression;
  readonly position: Position;

  constructor(expression: Expression, position: Position) {
    this.expression = expression;
    this.position = position;
  }
}

/** JSON in which some values are still to be computed. */
export type Template = string | number | boolean | null | Formula | Template[] | Templates;
export type Templates = { [name: string]: Template };

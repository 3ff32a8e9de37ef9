import type { KeywordType } from './keyword-type.ts';
import { node } from './node.ts';

export const KEYWORD_TYPES: KeywordType[] = [node];

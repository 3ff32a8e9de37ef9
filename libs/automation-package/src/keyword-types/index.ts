import { generalScript } from './general-script.ts';
import type { KeywordType } from './keyword-type.ts';
import { node } from './node.ts';
import { TOOL_TYPES } from './tools.ts';

export const KEYWORD_TYPES: KeywordType[] = [node, ...TOOL_TYPES, generalScript];

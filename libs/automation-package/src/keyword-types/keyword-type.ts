import type * as z from 'zod';
import type { Dispatch, KeywordFile } from '../keyword.ts';
import type { PackageFiles } from '../reading/package-files.ts';

/** A type of keyword that runs on an agent. */
export interface KeywordType<Fields extends z.ZodRawShape = z.ZodRawShape> {
  /** As a package writes it. */
  name: string;
  /** Those beside the ones that every type has. They are built only for a package that uses the type. */
  fields(): Fields;
  dispatch(fields: z.output<z.ZodObject<Fields>>, declaration: Declaration): Dispatch;
}

/** One entry under `keywords`. */
export interface Declaration {
  files: PackageFiles;
  /** The path that a field gives. If the package cannot use it, that is reported in a sentence that starts with `what`. */
  file: (field: string, given: string, wanted: 'file' | 'file or folder', what: string) => KeywordFile;
}

/** The handler of every call. Node.js agents do not look at it. */
export const FUNCTION_HANDLER = 'step.functions.handler.FunctionMessageHandler';

export function keywordType<Fields extends z.ZodRawShape>(type: KeywordType<Fields>): KeywordType<Fields> {
  return type;
}

import fs from 'node:fs';
import path from 'node:path';
import { isDirectory, isInside } from '@stride/system';
import { isTestFile, listKeywordFiles } from './keyword-files.ts';
import { compiledName, isUncompiled, transpile, TYPESCRIPT } from './transpile.ts';
import type { Transpiled } from './transpile.ts';

const SCRIPT = /(?<!\.d)\.[cm]?(js|tsx?)$/;

export interface Compilation {
  /** The JavaScript to put into the project, by path. */
  outputs: Map<string, string>;
  /** The keyword files, and the project's scripts that they import. */
  sources: string[];
  warnings: string[];
}

/**
 * Compiles the TypeScript that keyword files are or import, each into a JavaScript file to go beside it. Other
 * TypeScript, such as a test suite that a keyword starts, is left as it is. Types are not checked.
 */
export async function compileKeywords(project: string, keywordDirectory: string): Promise<Compilation> {
  const keywordFiles = scriptsIn(project, path.resolve(project, keywordDirectory));
  const warnings = new Set<string>();
  const shadowed = keywordFiles.find((file) => TYPESCRIPT.test(file) && !isUncompiled(file));
  if (shadowed) {
    const [source, shipped] = [shadowed, compiledName(shadowed)].map((file) => path.relative(project, file));
    warnings.add(`${shipped} runs in place of ${source}. If it is out of date, delete it: TypeScript needs no build.`);
  }
  const needsWork = keywordFiles.some(isUncompiled) || scriptsIn(project, project).some(isUncompiled);
  const files = needsWork ? await transpileWithImports(project, keywordFiles, warnings) : new Map<string, Transpiled>();
  return { outputs: outputsOf(files), sources: [...files.keys()], warnings: [...warnings] };
}

function scriptsIn(project: string, directory: string): string[] {
  if (!isInside(project, directory) || !isDirectory(directory)) return [];
  const { top, nested } = listKeywordFiles(directory, SCRIPT);
  return [...top, ...nested()].filter((file) => !isTestFile(file));
}

/** A project that arrives compiled runs its own JavaScript, as it does under Step. */
function whatRuns(file: string): string {
  return isUncompiled(file) ? file : compiledName(file);
}

let compilations = 0;

async function transpileWithImports(
  project: string,
  roots: string[],
  warnings: Set<string>,
): Promise<Map<string, Transpiled>> {
  const esbuild = await import('esbuild');
  const files = new Map<string, Transpiled>();
  compilations++;
  try {
    for (let found = roots; found.length > 0;) {
      const pending = [...new Set(found.map(whatRuns))].filter((file) => SCRIPT.test(file) && !files.has(file));
      const results = await transpile({ esbuild, project, warn: (text) => warnings.add(text) }, pending);
      for (const result of results) files.set(result.file, result);
      found = results.flatMap(({ imports }) => imports.map(({ file }) => file));
    }
  } finally {
    // Left running, its process would take up memory, and could not be replaced if it died.
    if (--compilations === 0) await esbuild.stop();
  }
  return files;
}

function outputsOf(files: Map<string, Transpiled>): Map<string, string> {
  // JavaScript stays as it was written, unless it needs its imports of TypeScript rewritten.
  const changed = [...files.values()].filter(
    ({ file, imports, isBroken }) =>
      TYPESCRIPT.test(file) || (!isBroken && imports.some((imported) => isUncompiled(imported.file))),
  );
  const outputs = new Map(changed.map(({ file, code }) => [compiledName(file), code]));
  // Node links ES modules before it runs any, so the importer of a broken file would only hear of a missing export.
  const broken = new Map(changed.filter(({ isBroken }) => isBroken).map(({ file, code }) => [file, code]));
  for (const [target, code] of broken) {
    outputs.set(compiledName(target), code);
    for (const { file, imports } of files.values()) {
      if (!broken.has(file) && imports.some((each) => each.isLinked && each.file === target)) broken.set(file, code);
    }
  }
  return outputs;
}

/** Puts the outputs into the project, or into a copy of it. */
export function writeCompiled({ outputs }: Compilation, project: string, copy = project): void {
  for (const [file, code] of outputs) fs.writeFileSync(path.join(copy, path.relative(project, file)), code);
}

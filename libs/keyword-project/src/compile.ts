import fs from 'node:fs';
import path from 'node:path';
import { isObject } from '@stride/protocol';
import { isDirectory, isInside } from '@stride/system';
import type * as Esbuild from 'esbuild';
import { isTestFile, listKeywordFiles } from './keyword-files.ts';

const TYPESCRIPT = /(?<!\.d)\.([cm]?)tsx?$/;

/**
 * Compiles the TypeScript keyword files, and what they import, each into a JavaScript file beside it.
 * Other TypeScript, such as a test suite that a keyword starts, is left as it is. Types are not checked.
 * Resolves to warnings.
 */
export async function compileKeywords(project: string, keywordDirectory: string): Promise<string[]> {
  const shadowed = typescriptKeywordFiles(project, keywordDirectory).find((file) => !needsCompiling(file));
  const warnings = new Set<string>();
  if (shadowed) {
    const [source, shipped] = [shadowed, compiledName(shadowed)].map((file) => path.relative(project, file));
    warnings.add(`${shipped} runs in place of ${source}. If it is out of date, delete it: TypeScript needs no build.`);
  }
  const files = uncompiledKeywordFiles(project, keywordDirectory);
  if (files.length === 0) return [...warnings];

  const esbuild = await import('esbuild');
  compilations++;
  try {
    await compileWithImports(esbuild, project, files, (warning) => warnings.add(warning));
  } finally {
    // Left running, its process would take up memory, and could not be replaced if it died.
    if (--compilations === 0) await esbuild.stop();
  }
  return [...warnings];
}

let compilations = 0;

async function compileWithImports(
  esbuild: typeof Esbuild,
  project: string,
  roots: string[],
  warn: Job['warn'],
): Promise<void> {
  const seen = new Set(roots);
  let pending = roots;
  while (pending.length > 0) {
    const imported: string[] = [];
    for (const format of ['esm', 'cjs'] as const) {
      const files = pending.filter((file) => formatOf(file, project) === format);
      await compileFiles(esbuild, { project, format, warn, onImport: (file) => imported.push(file) }, files);
    }
    pending = [...new Set(imported)].filter((file) => !seen.has(file) && needsCompiling(file));
    for (const file of pending) seen.add(file);
  }
}

export function uncompiledKeywordFiles(project: string, keywordDirectory: string): string[] {
  return typescriptKeywordFiles(project, keywordDirectory).filter(needsCompiling);
}

function typescriptKeywordFiles(project: string, keywordDirectory: string): string[] {
  const directory = path.resolve(project, keywordDirectory);
  if (!isInside(project, directory) || !isDirectory(directory)) return [];
  const { top, nested } = listKeywordFiles(directory, TYPESCRIPT);
  return [...top, ...nested()].filter((file) => !isTestFile(file));
}

/** A project that arrives compiled runs its own JavaScript, as it does under Step. */
function needsCompiling(file: string): boolean {
  return !fs.existsSync(compiledName(file));
}

interface Job {
  project: string;
  format: 'esm' | 'cjs';
  onImport: (typescriptFile: string) => void;
  warn: (message: string) => void;
}

async function compileFiles(esbuild: typeof Esbuild, job: Job, files: string[]): Promise<void> {
  const [first, ...rest] = files;
  if (first === undefined) return;
  try {
    const { outputFiles, warnings } = await esbuild.build({
      absWorkingDir: job.project,
      entryPoints: files.map((file) => ({ in: file, out: path.relative(job.project, compiledName(file)) })),
      outdir: job.project,
      write: false,
      // Bundling is what lets imports be rewritten. Every import but JSON stays a file of its own.
      bundle: true,
      treeShaking: false,
      plugins: [rewriteImports(job)],
      format: job.format,
      platform: 'node',
      target: `node${process.versions.node}`,
      sourcemap: 'inline',
      sourcesContent: false,
      logLevel: 'silent',
      ...(job.format === 'cjs' && IMPORT_META_IN_COMMONJS),
    });
    for (const { id, text, location } of warnings) {
      if (id === 'tsconfig.json')
        job.warn(`${location?.file}: ${text}. The agent has only the files inside the project.`);
    }
    // esbuild appends `.js` to the names it was given.
    for (const output of outputFiles) fs.writeFileSync(output.path.slice(0, -'.js'.length), output.contents);
  } catch (error) {
    if (!isBuildFailure(error)) throw error;
    if (rest.length === 0) return writeBroken(first, error.errors[0], job);
    // One broken file must not take the others with it.
    const half = Math.ceil(files.length / 2);
    await compileFiles(esbuild, job, files.slice(0, half));
    await compileFiles(esbuild, job, files.slice(half));
  }
}

const IMPORT_META_IN_COMMONJS = {
  define: { 'import.meta.url': '__fileUrl', 'import.meta.dirname': '__dirname', 'import.meta.filename': '__filename' },
  banner: { js: `'use strict';const __fileUrl=require('node:url').pathToFileURL(__filename).href;` },
};

/** Resolves imports as TypeScript does (no extension, `.js` for `.ts`, `paths`), and writes them as Node needs them. */
function rewriteImports({ project, onImport }: Job): Esbuild.Plugin {
  const OWN_LOOKUP = 'own lookup';
  return {
    name: 'rewrite-imports',
    setup(build) {
      build.onResolve({ filter: /./ }, async ({ path: specifier, kind, resolveDir, importer, pluginData }) => {
        if (kind === 'entry-point' || pluginData === OWN_LOOKUP) return undefined;
        const found = await build.resolve(specifier, { kind, resolveDir, importer, pluginData: OWN_LOOKUP });
        const isOwnFile =
          path.isAbsolute(found.path) &&
          isInside(project, found.path) &&
          !path.relative(project, found.path).split(path.sep).includes('node_modules');
        if (found.path.endsWith('.json')) return { path: found.path };
        if (!isOwnFile) return { path: specifier, external: true };
        if (TYPESCRIPT.test(found.path)) onImport(found.path);
        const relative = path.relative(resolveDir, compiledName(found.path)).replaceAll(path.sep, '/');
        return { path: relative.startsWith('../') ? relative : `./${relative}`, external: true };
      });
    },
  };
}

/** The error is raised when the file is loaded, so that it fails only the keywords that need the file. */
function writeBroken(file: string, error: Esbuild.Message | undefined, { project }: Job): void {
  const { file: name = path.relative(project, file), line = 1, column = 0, lineText = '' } = error?.location ?? {};
  const remedy = error?.text.startsWith('Top-level await') ? '. Set "type": "module" in package.json' : '';
  const message = `${error?.text}${remedy}`;
  const stack = `${name}:${line}\n${lineText}\n${' '.repeat(column)}^\nSyntaxError: ${message}`;
  const thrown = `Object.assign(new SyntaxError(${JSON.stringify(message)}), ${JSON.stringify({ stack })})`;
  fs.writeFileSync(compiledName(file), `throw ${thrown};\n`);
}

function isBuildFailure(error: unknown): error is Esbuild.BuildFailure {
  return isObject(error) && Array.isArray(error.errors);
}

function compiledName(file: string): string {
  return file.replace(TYPESCRIPT, '.$1js');
}

/** By Node's rules: the extension, or else the nearest `package.json`. */
function formatOf(file: string, project: string): Job['format'] {
  if (/\.[cm]ts$/.test(file)) return file.endsWith('.mts') ? 'esm' : 'cjs';
  for (let folder = path.dirname(file); isInside(project, folder); folder = path.dirname(folder)) {
    const manifest = path.join(folder, 'package.json');
    if (fs.existsSync(manifest)) return /"type"\s*:\s*"module"/.test(fs.readFileSync(manifest, 'utf8')) ? 'esm' : 'cjs';
  }
  return 'cjs';
}

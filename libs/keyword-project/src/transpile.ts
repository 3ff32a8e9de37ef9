import fs from 'node:fs';
import path from 'node:path';
import { isObject } from '@stride/protocol';
import { isInside } from '@stride/system';
import type * as Esbuild from 'esbuild';

export const TYPESCRIPT = /(?<!\.d)\.([cm]?)tsx?$/;

export interface Transpiled {
  file: string;
  /** For a broken file, code that throws its error, so that it fails only the keywords that need the file. */
  code: string;
  isBroken: boolean;
  /** The project's own files. `isLinked` is for the `import` statements of an ES module. */
  imports: { file: string; isLinked: boolean }[];
}

interface Job {
  esbuild: typeof Esbuild;
  project: string;
  warn: (message: string) => void;
}

const FORMATS = {
  module: { format: 'esm' },
  commonJs: { format: 'cjs' },
  typescriptAsCommonJs: {
    format: 'cjs',
    define: {
      'import.meta.url': '__fileUrl',
      'import.meta.dirname': '__dirname',
      'import.meta.filename': '__filename',
    },
    banner: { js: `'use strict';const __fileUrl=require('node:url').pathToFileURL(__filename).href;` },
  },
} satisfies Record<string, Esbuild.BuildOptions>;

type Format = (typeof FORMATS)[keyof typeof FORMATS];

/** Turns each file into JavaScript that Node runs, and finds what it imports. */
export async function transpile(job: Job, files: string[]): Promise<Transpiled[]> {
  const formats = files.map((file) => formatOf(file, job.project));
  const builds = Object.values(FORMATS).map((format) =>
    build(
      job,
      format,
      files.filter((_, index) => formats[index] === format),
    ),
  );
  return (await Promise.all(builds)).flat();
}

export function compiledName(file: string): string {
  return file.replace(TYPESCRIPT, '.$1js');
}

export function isUncompiled(file: string): boolean {
  return TYPESCRIPT.test(file) && !fs.existsSync(compiledName(file));
}

async function build(job: Job, format: Format, files: string[]): Promise<Transpiled[]> {
  const { esbuild, project } = job;
  const [first, ...rest] = files;
  if (first === undefined) return [];
  // esbuild knows a file that is a link by its target's name.
  const imports = new Map<string, Transpiled['imports']>();
  const importsOf = (file: string) => imports.get(fs.realpathSync(file)) ?? [];
  const onImport = ({ importer, kind }: Esbuild.OnResolveArgs, file: string) =>
    imports.set(importer, [
      ...(imports.get(importer) ?? []),
      { file, isLinked: format === FORMATS.module && kind === 'import-statement' },
    ]);
  try {
    const { outputFiles, warnings } = await esbuild.build({
      absWorkingDir: project,
      entryPoints: files.map((file) => ({ in: file, out: path.relative(project, compiledName(file)) })),
      outdir: project,
      write: false,
      // Bundling is what lets imports be rewritten. Every import but JSON stays a file of its own.
      bundle: true,
      treeShaking: false,
      plugins: [rewriteImports(project, onImport)],
      platform: 'node',
      target: `node${process.versions.node}`,
      sourcemap: 'inline',
      sourcesContent: false,
      logLevel: 'silent',
      ...format,
    });
    for (const { id, text, location } of warnings) {
      if (id === 'tsconfig.json')
        job.warn(`${location?.file}: ${text}. The agent has only the files inside the project.`);
    }
    const outputs = new Map(outputFiles.map((output) => [output.path, output.text]));
    // esbuild appends `.js` to the names it was given.
    const codeOf = (file: string) => outputs.get(`${compiledName(file)}.js`) ?? '';
    return files.map((file) => ({ file, code: codeOf(file), isBroken: false, imports: importsOf(file) }));
  } catch (error) {
    if (!isBuildFailure(error)) throw error;
    if (rest.length === 0) {
      return [
        { file: first, code: throwing(error.errors[0], path.relative(project, first)), isBroken: true, imports: [] },
      ];
    }
    // One broken file must not take the others with it.
    const half = Math.ceil(files.length / 2);
    return [...(await build(job, format, files.slice(0, half))), ...(await build(job, format, files.slice(half)))];
  }
}

/** Resolves imports as TypeScript does (no extension, `.js` for `.ts`, `paths`), and writes them as Node needs them. */
function rewriteImports(
  project: string,
  onImport: (args: Esbuild.OnResolveArgs, file: string) => void,
): Esbuild.Plugin {
  const OWN_LOOKUP = 'own lookup';
  return {
    name: 'rewrite-imports',
    setup(bundler) {
      bundler.onResolve({ filter: /./ }, async (args) => {
        const { path: specifier, kind, resolveDir, importer, pluginData } = args;
        if (kind === 'entry-point' || pluginData === OWN_LOOKUP) return undefined;
        const found = await bundler.resolve(specifier, { kind, resolveDir, importer, pluginData: OWN_LOOKUP });
        const isOwnFile =
          path.isAbsolute(found.path) &&
          isInside(project, found.path) &&
          !path.relative(project, found.path).split(path.sep).includes('node_modules');
        if (found.path.endsWith('.json')) return { path: found.path };
        if (!isOwnFile) return { path: specifier, external: true };
        onImport(args, found.path);
        const relative = path.relative(resolveDir, compiledName(found.path)).replaceAll(path.sep, '/');
        return { path: relative.startsWith('../') ? relative : `./${relative}`, external: true };
      });
    },
  };
}

function throwing(error: Esbuild.Message | undefined, fileName: string): string {
  const { file: name = fileName, line = 1, column = 0, lineText = '' } = error?.location ?? {};
  const remedy = error?.text.startsWith('Top-level await') ? '. Set "type": "module" in package.json' : '';
  const message = `${error?.text}${remedy}`;
  const stack = `${name}:${line}\n${lineText}\n${' '.repeat(column)}^\nSyntaxError: ${message}`;
  return `throw Object.assign(new SyntaxError(${JSON.stringify(message)}), ${JSON.stringify({ stack })});\n`;
}

function isBuildFailure(error: unknown): error is Esbuild.BuildFailure {
  return isObject(error) && Array.isArray(error.errors);
}

/** By Node's rules: the extension, or else the nearest `package.json`, or else the syntax of JavaScript. */
function formatOf(file: string, project: string): Format {
  if (/\.m[jt]s$/.test(file) || (!/\.c[jt]s$/.test(file) && isInModulePackage(file, project))) return FORMATS.module;
  if (TYPESCRIPT.test(file)) return FORMATS.typescriptAsCommonJs;
  return /^(import|export)\s/m.test(fs.readFileSync(file, 'utf8')) ? FORMATS.module : FORMATS.commonJs;
}

function isInModulePackage(file: string, project: string): boolean {
  for (let folder = path.dirname(file); isInside(project, folder); folder = path.dirname(folder)) {
    const manifest = path.join(folder, 'package.json');
    if (fs.existsSync(manifest)) return /"type"\s*:\s*"module"/.test(fs.readFileSync(manifest, 'utf8'));
  }
  return false;
}

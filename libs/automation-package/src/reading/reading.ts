import path from 'node:path';
import { ProblemsError, readText, YamlSource } from '@stride/config';
import type { Path, Problem, Source } from '@stride/config';
import { ExpressionError, loadParser } from '@stride/expressions';
import type { Expression } from '@stride/expressions';
import { describeError, InputError } from '@stride/protocol';
import { Formula } from '../formula.ts';
import { Secrets } from '../secrets/secrets.ts';
import { matchFiles, packagePath, problemWithPath } from './package-files.ts';
import type { PackageFiles } from './package-files.ts';
import { STEP_SCALARS } from './step-scalars.ts';

/** What the readers of one package's files share. */
export class Reading {
  readonly files: PackageFiles;
  readonly secrets = new Secrets();
  readonly sources: Source[] = [];
  /** Those of files that could not be parsed at all. */
  readonly problems: Problem[] = [];
  /** What runs here, and would not under Step. */
  readonly stepNotes: Problem[] = [];
  /** Those of the nodes that may run, each with whether it may read protected values. */
  readonly formulas = new Map<Formula, boolean>();
  readonly #shownRoot: string;
  readonly #parsed = new Map<string, Expression>();
  #parser: ((code: string) => Expression) | undefined;
  #lastId = 0;

  constructor(files: PackageFiles, shownRoot: string) {
    this.files = files;
    this.#shownRoot = shownRoot;
  }

  nextId(): number {
    return ++this.#lastId;
  }

  note(source: Source, at: Path, message: string): void {
    this.stepNotes.push({ ...source.positionOf(at), message });
  }

  /** The parser takes milliseconds to load, which a package without Groovy is spared. */
  async loadParserFor(data: unknown): Promise<void> {
    if (mayHoldGroovy(data)) await this.loadParser();
  }

  async loadParser(): Promise<void> {
    this.#parser = await loadParser();
  }

  /** Hands a mistake to `onProblem`. */
  parse(source: Source, at: Path, code: string, onProblem: (at: Path, message: string) => void): Formula | undefined {
    if (!this.#parser) throw new Error('Groovy was found under a key that is not known to hold any.');
    try {
      const expression = this.#parsed.get(code) ?? this.#parser(code);
      this.#parsed.set(code, expression);
      return new Formula(expression, source.positionOf(at));
    } catch (error) {
      if (!(error instanceof ExpressionError)) throw error;
      onProblem(at, describeError(error));
      return undefined;
    }
  }

  /** The files that a path names, which may have wildcards. */
  findFiles(source: Source, at: Path, written: string, what: string): string[] {
    const pattern = packagePath(written);
    if (!pattern.includes('*')) {
      const problem = problemWithPath(pattern, this.files, 'file');
      if (problem) source.report(at, `The ${what} '${written}' ${problem}`);
      return problem ? [] : [pattern];
    }
    if (pattern.includes('**')) source.warn(at, "'**' matches one folder only, as '*' does.");
    if (/^[^/]*\*/.test(pattern)) this.note(source, at, 'Step refuses a wildcard in the first part of a path.');
    return matchFiles(pattern, this.files);
  }

  openYaml(file: string): YamlSource | undefined {
    return this.open(file, (shownAs, content) => new YamlSource(shownAs, content, STEP_SCALARS));
  }

  /** Undefined if the file cannot be read or parsed, which is then among the problems. */
  open<Parsed extends Source>(file: string, parse: (shownAs: string, content: string) => Parsed): Parsed | undefined {
    const shownAs = path.join(this.#shownRoot, file);
    try {
      const source = parse(shownAs, readText(path.join(this.files.root, file), shownAs));
      this.sources.push(source);
      return source;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      const whole = { file: shownAs, line: 1, column: 1, message: describeError(error) };
      this.problems.push(...(error instanceof ProblemsError ? error.problems : [whole]));
      return undefined;
    }
  }
}

/** A `set` reads a bare number as Groovy. */
const GROOVY_KEYS = new Set(['expression', 'script', 'activationScript', 'plansPlainText', 'set']);

function mayHoldGroovy(data: unknown): boolean {
  if (typeof data !== 'object' || data === null) return false;
  return Object.entries(data).some(([key, member]) => GROOVY_KEYS.has(key) || mayHoldGroovy(member));
}

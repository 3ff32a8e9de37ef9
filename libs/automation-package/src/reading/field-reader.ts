import { text } from '@stride/config';
import type { Path, Problem, Source } from '@stride/config';
import { isObject, nearest, suggest } from '@stride/protocol';
import { withDefaults } from '../fields.ts';
import type { Computed, Field, Fields, FieldTable } from '../fields.ts';
import { Formula } from '../formula.ts';
import type { Template, Templates } from '../formula.ts';
import { isSourceType, SOURCE_TYPES } from '../source-types.ts';
import { packagePath, problemWithPath } from './package-files.ts';
import type { Reading } from './reading.ts';
import { checkStrayKeys, isExpression, soleEntry } from './shapes.ts';

/** Reads fields by their definitions. Mistakes go to the source, and what Stride does not run to `refusals`. */
export class FieldReader {
  readonly refusals: Problem[] = [];
  /** Inside a node that is skipped, nothing is a reason to refuse the plan. */
  isSkipping = false;
  readonly #reading: Reading;
  readonly #source: Source;

  constructor(reading: Reading, source: Source) {
    this.#reading = reading;
    this.#source = source;
  }

  refuse = (path: Path, message: string): void => {
    if (this.isSkipping) this.#source.warn(path, `${message} Its node is skipped.`);
    else this.refusals.push({ ...this.#source.positionOf(path), message });
  };

  /** The fields that are given, without defaults. Keys that the table lacks are left to the caller. */
  read(table: FieldTable, given: Record<string, unknown>, path: Path): Fields<Record<string, unknown>> {
    const fields: Record<string, unknown> = {};
    const computed: Computed[] = [];
    for (const key in table) {
      const field = table[key];
      if (!field) continue;
      if (given[key] === undefined || given[key] === null) {
        if (field.isRequired && !this.isSkipping) this.#source.report(path, `'${key}' is missing.`);
        continue;
      }
      const value = this.#readField(field, given[key], [...path, key]);
      if (value instanceof Formula && field.form !== 'late' && field.form !== 'code') {
        computed.push({ key, field, formula: value });
      } else if (value !== undefined) {
        fields[key] = value;
      }
    }
    return { fields, computed };
  }

  #readField(field: Field, value: unknown, path: Path): unknown {
    switch (field.form) {
      case 'fixed':
        if (!isExpression(value)) return this.#literal(field, value, path);
        return this.#source.report(path, `'${String(path.at(-1))}' cannot be an expression.`);
      case 'dynamic':
      case 'value':
      case 'late':
        return isExpression(value) ? this.#formula(field, value, path) : this.#literal(field, value, path);
      case 'code':
        if (!isExpression(value)) return this.#parse(field, value, path);
        this.#reading.note(this.#source, path, "Step wants bare Groovy here, without 'expression:'.");
        return this.#formula(field, value, path);
      case 'inputs':
      case 'criteria':
        return this.#mergedMaps(field, value, path);
      case 'selector':
        if (isExpression(value)) this.#reading.note(this.#source, path, "Step needs 'name:' above this expression.");
        return isObject(value) && !isExpression(value)
          ? this.#members(value, path, (member, at) => this.#text(field, member, at))
          : { name: this.#text(field, value, path) };
      case 'file':
        return this.#file(field, value, path);
      case 'source':
        return this.#dataSource(value, path);
    }
  }

  #literal({ literal }: Field, value: unknown, path: Path): unknown {
    const misspelt = isObject(value) && Object.keys(value).find((key) => nearest(key, ['expression']));
    if (misspelt)
      return this.#source.report([...path, misspelt], `Unknown key '${misspelt}'. Did you mean 'expression'?`);
    return literal === text ? this.#literalText(value, path) : this.#source.check(literal, value, path);
  }

  #literalText(value: unknown, path: Path): string | undefined {
    return typeof value === 'string' ? value : this.#source.check(text, this.#source.asTyped(value, path), path);
  }

  #formula(field: Field, value: { expression: unknown }, path: Path): Formula | undefined {
    checkStrayKeys(this.#source, value, path, ['expression'], () => false);
    return this.#parse(field, value.expression ?? '', [...path, 'expression']);
  }

  #parse({ isTrusted }: Field, value: unknown, path: Path): Formula | undefined {
    const code = this.#literalText(value, path);
    const formula = code === undefined ? undefined : this.#reading.parse(this.#source, path, code, this.refuse);
    if (formula && !this.isSkipping) this.#reading.formulas.set(formula, isTrusted === true);
    return formula;
  }

  /** Null after a mistake. */
  #text(field: Field, value: unknown, path: Path): Template {
    return (isExpression(value) ? this.#formula(field, value, path) : this.#literalText(value ?? '', path)) ?? null;
  }

  /** Written as a list of maps, and read as one map in which a repeated key keeps its last value. */
  #mergedMaps(field: Field, value: unknown, path: Path): Templates | undefined {
    if (!Array.isArray(value) || !value.every(isObject)) {
      this.#source.report(path, `'${String(path.at(-1))}' must be a list with one '- name: value' on each line.`);
      return undefined;
    }
    const read = (member: unknown, at: Path) =>
      field.form === 'criteria' ? this.#text(field, member, at) : this.#input(field, member ?? '', at, 2);
    return Object.fromEntries(
      value.flatMap((map, index) => Object.entries(this.#members(map, [...path, index], read))),
    );
  }

  /** An input may be an expression, and so may its direct members. Deeper ones are plain data. */
  #input(field: Field, value: unknown, path: Path, dynamicLevels: number): Template {
    if (dynamicLevels > 0 && isExpression(value)) return this.#formula(field, value, path) ?? null;
    const [key = '', other] = dynamicLevels > 0 && isObject(value) ? Object.keys(value) : [];
    if (other === undefined && key !== 'expressions' && nearest(key, ['expression'])) {
      this.#source.warn([...path, key], `'${key}' is passed on as data. Did you mean 'expression'?`);
    }
    const read = (member: unknown, at: Path) => this.#input(field, member, at, dynamicLevels - 1);
    if (Array.isArray(value)) return value.map((item, index) => read(item, [...path, index]));
    if (isObject(value)) return this.#members(value, path, read);
    if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
    const name = path.findLast((step) => typeof step === 'string');
    if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
      const typed = String(this.#source.asTyped(value, path));
      if (/^-?\d+$/.test(typed) && typed !== String(value))
        this.refuse(path, `'${name}' would reach the keyword as ${value}, which is rounded. Put it in quotes.`);
    }
    if (typeof value === 'number' && Number.isFinite(value)) return value;
    this.#source.report(path, `'${name}' holds a value that JSON cannot carry; put it in quotes.`);
    return null;
  }

  #members(map: Record<string, unknown>, path: Path, read: (member: unknown, at: Path) => Template): Templates {
    return Object.fromEntries(Object.entries(map).map(([key, member]) => [key, read(member, [...path, key])]));
  }

  #file(field: Field, value: unknown, path: Path): unknown {
    if (isExpression(value)) {
      this.#reading.note(this.#source, path, 'Step takes no expression for a file of the package.');
      return this.#formula(field, value, path);
    }
    if (isObject(value) && 'id' in value) {
      return this.refuse(
        path,
        'This names a resource on a Step server. Put the file in the package, and give its path.',
      );
    }
    const written = this.#literalText(value, path);
    if (written === undefined) return undefined;
    const problem = problemWithPath(packagePath(written), this.#reading.files, 'file');
    if (problem) this.#source.report(path, `The data file '${written}' ${problem}`);
    return written;
  }

  #dataSource(value: unknown, outerPath: Path): unknown {
    const entry = soleEntry(this.#source, value, outerPath, { what: 'source type', example: 'csv: {file: users.csv}' });
    if (!entry) return undefined;
    const [type, given] = entry;
    const path = [...outerPath, type];
    const types = Object.keys(SOURCE_TYPES);
    if (type === 'gsheet') {
      return this.refuse(path, `The data source 'gsheet' is not supported. Stride reads: ${types.join(', ')}.`);
    }
    if (!isSourceType(type)) {
      return this.#source.report(path, `Unknown data source '${type}'. ${suggest(type, types, 'types')}`);
    }
    const table = SOURCE_TYPES[type];
    checkStrayKeys(this.#source, given, path, Object.keys(table), () => false);
    const { fields, computed } = this.read(table, given, path);
    return { type, fields: withDefaults(table, fields), computed };
  }
}

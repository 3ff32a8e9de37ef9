import fs from 'node:fs';
import path from 'node:path';
import { once, packagePath, problemWithPath } from '@stride/automation-package';
import type { AutomationPackage, SourceDefinition } from '@stride/automation-package';
import type { DataSource, DataSources, SourceSettings } from '@stride/data-sources';
import { HostObject, toText } from '@stride/expressions';
import type { Value } from '@stride/expressions';
import { InputError } from '@stride/protocol';
import type { Context, Execution } from './context.ts';
import { computeFields } from './variables/evaluate.ts';
import { unwrapped } from './variables/protected.ts';
import { WriteBack } from './write-back.ts';

const FROM_PARAMETER = 'parameter:';

export const loadDataSources = once(() => import('@stride/data-sources'));

/** The data sources of one run. Their code is loaded when the first is opened. */
export class RunData {
  readonly #package: AutomationPackage;
  readonly #scratch: string | undefined;
  readonly #writeBack: WriteBack;
  #sources: DataSources | undefined;

  constructor(parts: Pick<Execution, 'automationPackage' | 'secrets' | 'emit' | 'warn'>, scratch: string | undefined) {
    this.#package = parts.automationPackage;
    this.#scratch = scratch;
    this.#writeBack = new WriteBack(parts, () => this.#sources?.written() ?? []);
  }

  async open(
    definition: SourceDefinition | undefined,
    context: Context,
  ): Promise<{ source: DataSource; isProtected: boolean }> {
    if (!definition) throw new InputError('NO_DATA_SOURCE', "'dataSource' is missing.");
    const { protect: isProtected, settings } = this.#settingsOf(definition, context);
    if (isProtected && 'name' in settings) this.#writeBack.protectedFiles.add(settings.name);
    const { DataSources } = await loadDataSources();
    this.#sources ??= new DataSources({ scratch: this.#scratch, onWrite: () => this.#writeBack.noteWrite() });
    return { source: await this.#sources.open(settings, context.signal, context.execution.warn), isProtected };
  }

  /** From now on, every cell of this item is masked. */
  protect(name: string, item: Value): void {
    const cells = item instanceof HostObject ? item.contents() : item;
    if (cells instanceof Map) for (const [column, cell] of cells) this.protect(`${name}.${toText(column)}`, cell);
    else if (item !== null) this.#package.secrets.add(name, toText(item));
  }

  /** The database writes that expressions have started since the last look. */
  writing(): Promise<void> | undefined {
    return this.#sources?.takePending();
  }

  /** Resolves to whether all that the run wrote to files was saved. */
  async close(): Promise<boolean> {
    try {
      return await this.#writeBack.finish();
    } finally {
      await this.#sources?.close();
    }
  }

  #settingsOf(definition: SourceDefinition, context: Context): { protect: boolean; settings: SourceSettings } {
    switch (definition.type) {
      case 'sequence': {
        const { protect, start, end, inc } = computeFields(definition, context);
        return { protect, settings: { type: 'sequence', start, end, inc } };
      }
      case 'csv': {
        const { protect, file, delimiter } = computeFields(definition, context);
        return { protect, settings: { type: 'csv', ...this.#locate(file), delimiter } };
      }
      case 'excel': {
        const { protect, file, ...rest } = computeFields(definition, context);
        return { protect, settings: { type: 'excel', ...this.#locate(file), ...rest } };
      }
      case 'file': {
        const { protect, file } = computeFields(definition, context);
        return { protect, settings: { type: 'file', ...this.#locate(file) } };
      }
      case 'folder': {
        const { protect, folder } = computeFields(definition, context);
        // Step looks on the machine alone, where a remote run never finds a folder of the package.
        const inPackage = path.resolve(this.#package.root, folder);
        return { protect, settings: { type: 'folder', folder: fs.existsSync(inPackage) ? inPackage : folder } };
      }
      case 'json':
      case 'json-array': {
        const { protect, json } = computeFields(definition, context);
        return { protect, settings: { type: definition.type, json, isProtected: protect } };
      }
      case 'sql': {
        const { protect, password, forWrite: asked, ...rest } = computeFields(definition, context);
        // A loop may always write back.
        const forWrite = context.step?.node.control === 'dataSet' ? asked : undefined;
        return { protect, settings: { type: 'sql', ...rest, forWrite, password: passwordOf(password, context) } };
      }
    }
  }

  /** A computed path has not been checked yet. */
  #locate(written: string): { file: string; name: string } {
    const name = packagePath(written);
    const problem = problemWithPath(name, this.#package, 'file');
    if (problem) throw new InputError('NO_DATA_FILE', `The data file '${written}' ${problem}`);
    return { file: path.join(this.#package.root, name), name };
  }
}

function passwordOf(written: string, { scope }: Context): string {
  if (!written.startsWith(FROM_PARAMETER)) return written;
  const key = written.slice(FROM_PARAMETER.length);
  const value = scope.get(key);
  if (value !== undefined) return toText(unwrapped(value));
  throw new InputError('NO_SUCH_PARAMETER', `The password is to come from the parameter '${key}', which is not set.`);
}

import fs from 'node:fs/promises';
import path from 'node:path';
import { HostObject, Methods, wholeNumberValue } from '@stride/expressions';
import type { Value } from '@stride/expressions';
import { describeError, InputError } from '@stride/protocol';
import type { DataSource } from './data-source.ts';
import { Lines } from './lines.ts';

/** A source whose items can be had by their position. */
export function indexedSource(itemAt: (index: number) => Value | undefined): DataSource {
  let index = 0;
  return { next: () => itemAt(index++), reset: () => void (index = 0), close: async () => {} };
}

export function openSequence({ start, end, inc }: { start: number; end: number; inc: number }): DataSource {
  return indexedSource((index) => (index <= (end - start) / inc ? wholeNumberValue(start + index * inc) : undefined));
}

/** One reading of a file from its start. */
export interface Pass {
  next(): Value | undefined;
  close(): void;
}

export function restartable(start: () => Pass): DataSource {
  let pass = start();
  return {
    next: () => pass.next(),
    reset() {
      const fresh = start();
      pass.close();
      pass = fresh;
    },
    close: async () => pass.close(),
  };
}

export function openFile(file: string, name: string): DataSource {
  return restartable(() => {
    const lines = new Lines(file, name);
    return { next: () => lines.next()?.text, close: () => lines.close() };
  });
}

export async function openFolder(folder: string): Promise<DataSource> {
  const names = await fs.readdir(folder).catch((cause: unknown) => {
    throw new InputError('UNREADABLE_FOLDER', `The folder '${folder}' cannot be read: ${describeError(cause)}.`, {
      cause,
    });
  });
  const entries = names.sort().map((name) => new FolderEntry(folder.replace(/(?<=.)[/\\]$/, ''), name));
  return indexedSource((index) => entries[index]);
}

class FolderEntry extends HostObject {
  readonly typeName = 'File';
  readonly folder: string;
  readonly name: string;

  constructor(folder: string, name: string) {
    super();
    this.folder = folder;
    this.name = name;
  }

  override call(name: string, args: Value[]): Value | undefined {
    return ENTRY_METHODS.call(this, name, args);
  }

  override toString(): string {
    return path.resolve(this.folder, this.name);
  }
}

const ENTRY_METHODS = new Methods<FolderEntry>((define) => {
  define('getName', [], ({ name }) => name);
  define('getNameWithoutExtension', [], ({ name }) => name.replace(/\.[^.]*$/, ''));
  define('getPath', [], ({ folder }) => folder);
});

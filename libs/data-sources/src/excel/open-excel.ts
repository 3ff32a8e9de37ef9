import fs from 'node:fs/promises';
import { describeError, InputError } from '@stride/protocol';
import type { Copy } from '../copies.ts';
import type { DataSource, ExcelSettings, Surroundings } from '../data-source.ts';
import { SheetRow, Table } from './table.ts';
import { Workbook } from './workbook.ts';

interface Loaded {
  workbook: Workbook;
  /** Set if the file is encrypted. Its copy then is too. */
  password: string | undefined;
}

/** All who open a file work on one workbook, so that none saves over what another wrote. */
const loaded = new WeakMap<Copy, Promise<Loaded>>();

const loadCrypto = async () => (await import('officecrypto-tool')).default;

export async function openExcel(settings: ExcelSettings, { copies, warn }: Surroundings): Promise<DataSource> {
  const copy = copies.of(settings);
  const loading = loaded.get(copy)?.catch(() => load(copy, settings)) ?? load(copy, settings);
  loaded.set(copy, loading);
  const { workbook, password } = await loading;
  if (password !== undefined && password !== settings.password) throw wrongPassword(settings);

  copy.print = async (output, mask) => {
    const zip = workbook.toZip(mask);
    await output.writeFile(password === undefined ? zip : (await loadCrypto()).encrypt(Buffer.from(zip), { password }));
  };
  const table = new Table(workbook, settings, () => copy.noteWrite());
  const { sheet, firstRow } = table;
  let [next, isWarned] = [firstRow, false];
  return {
    next() {
      while (sheet.cell(next, 0) === '@SKIP') next++;
      if (table.read(sheet, next, 0, false) !== '') return new SheetRow(table, next++);
      if (!isWarned && sheet.rows.some((cells, row) => row >= next && cells.some(Boolean))) {
        warn(
          `Sheet '${sheet.name}' of ${settings.name} ends at its empty cell A${next + 1}. The rows from there on are not read.`,
        );
      }
      isWarned = true;
      return undefined;
    },
    reset: () => void (next = firstRow),
    addRow: (cells) => table.addRow(cells),
    close: async () => {},
  };
}

/** An encrypted workbook is a compound file, as the old .xls format is. */
const COMPOUND_FILE = 0xd0cf11e0;

async function load({ original, name }: Copy, settings: ExcelSettings): Promise<Loaded> {
  const bytes = await fs.readFile(original).catch((cause: unknown) => {
    throw new InputError('UNREADABLE_FILE', `${name} cannot be read: ${describeError(cause)}.`, { cause });
  });
  if (bytes.length < 4 || bytes.readUInt32BE() !== COMPOUND_FILE)
    return { workbook: new Workbook(bytes, name), password: undefined };
  if (!bytes.includes('EncryptedPackage', 0, 'utf16le')) {
    throw new InputError('BAD_WORKBOOK', `${name} is in the old .xls format, which is not supported.`, {
      hint: 'Save it as .xlsx.',
    });
  }
  const { password } = settings;
  const zip = password && (await (await loadCrypto()).decrypt(bytes, { password }).catch(() => undefined));
  if (!zip) throw wrongPassword(settings);
  return { workbook: new Workbook(zip, name), password };
}

function wrongPassword({ name, password }: ExcelSettings): InputError {
  return new InputError(
    'WRONG_PASSWORD',
    `${name} is encrypted, and ${password ? "the 'password' does not open it" : "needs a 'password'"}.`,
  );
}

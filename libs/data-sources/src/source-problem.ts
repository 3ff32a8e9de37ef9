import { describeError } from '@stride/protocol';
import { delimiterOf } from './csv/delimiter.ts';
import type { SourceSettings } from './data-source.ts';
import { openJson } from './json.ts';
import { parseAddress } from './sql/address.ts';

type Known<Settings> = Settings extends SourceSettings ? Partial<Settings> & Pick<Settings, 'type'> : never;

/** Why a source cannot be opened, as far as the given fields tell without reading anything. */
export function sourceProblem(settings: Known<SourceSettings>): string | undefined {
  try {
    return check(settings);
  } catch (error) {
    return describeError(error);
  }
}

function check(settings: Known<SourceSettings>): string | undefined {
  switch (settings.type) {
    case 'sequence':
      return settings.inc === 0 ? "With 'inc' 0 the sequence never ends." : undefined;
    case 'csv':
      if (settings.delimiter) delimiterOf(settings.delimiter);
      return /\.(xls[xmb]?|ods)$/i.test(settings.name ?? '')
        ? `${settings.name} is a workbook. Use the source 'excel'.`
        : undefined;
    case 'excel':
      return /\.(xlsb?|ods|csv)$/i.test(settings.name ?? '')
        ? `The format of ${settings.name} is not supported by 'excel'. Save it as .xlsx.`
        : undefined;
    case 'json':
    case 'json-array':
      if (settings.json !== undefined) openJson({ ...settings, json: settings.json });
      return undefined;
    case 'sql':
      if (settings.driverClass && settings.driverClass !== 'org.postgresql.Driver') {
        return `The driver '${settings.driverClass}' is not supported. The source 'sql' reads PostgreSQL (org.postgresql.Driver).`;
      }
      if (settings.connectionString !== undefined) parseAddress(settings.connectionString);
      return settings.query?.trim() === '' ? "The source 'sql' needs a 'query'." : undefined;
    case 'file':
    case 'folder':
      return undefined;
  }
}

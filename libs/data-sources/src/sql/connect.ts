import fs from 'node:fs';
import os from 'node:os';
import type { ConnectionOptions } from 'node:tls';
import { describeError, StrideError } from '@stride/protocol';
import pg from 'pg';
import type { SqlSettings } from '../data-source.ts';
import { parseAddress } from './address.ts';
import type { Address } from './address.ts';

const CONNECT_TIMEOUT_MS = 10_000;
const BOOLEAN_TYPE = 16;

/** Cells are the text that PostgreSQL prints, so no digit of a number or a time is lost. */
const asText = (type: number) => (type === BOOLEAN_TYPE ? (text: string) => String(text === 't') : String);

export async function connect(settings: SqlSettings): Promise<pg.Client> {
  const address = parseAddress(settings.connectionString);
  const { host, port, options, sslMode } = address;
  const user = options.get('user') || settings.user || os.userInfo().username;
  const attempt = async (ssl: ConnectionOptions | false) => {
    const client = new pg.Client({
      host,
      port,
      user,
      ssl,
      database: address.database || user,
      // As a function, so that an empty one is never replaced by this machine's PGPASSWORD or .pgpass.
      password: () =>
        options.get('password') || settings.password || Promise.reject(new Error("it needs a 'password'")),
      options: options.get('options') ?? ' ',
      application_name: options.get('ApplicationName') ?? 'stride',
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      keepAlive: true,
      types: { getTypeParser: asText },
    });
    // A connection that is lost while idle fails the next query, and must not end the process.
    client.on('error', () => {});
    try {
      await client.connect();
      const schema = options.get('currentSchema');
      if (schema) await client.query("select set_config('search_path', $1, false)", [schema]);
      return client;
    } catch (error) {
      void client.end();
      throw error;
    }
  };
  try {
    return await attempt(sslMode !== 'disable' && tlsOptions(address)).catch((error: unknown) => {
      const mayBePlain = sslMode === 'prefer' || sslMode === 'allow';
      if (mayBePlain && /does not support SSL|pg_hba\.conf/.test(describeError(error))) return attempt(false);
      throw error;
    });
  } catch (cause) {
    throw new StrideError(
      'DATABASE_UNREACHABLE',
      `Cannot connect to PostgreSQL at ${host}:${port} as '${user}': ${describeError(cause)}.`,
      { cause },
    );
  }
}

/** As PostgreSQL's own drivers do, only the two `verify` modes check the certificate. */
function tlsOptions({ sslMode, options }: Address): ConnectionOptions {
  if (!sslMode.startsWith('verify')) return { rejectUnauthorized: false };
  const authority = options.get('sslrootcert');
  return {
    ...(authority && { ca: fs.readFileSync(authority) }),
    ...(sslMode === 'verify-ca' && { checkServerIdentity: () => undefined }),
  };
}

import { InputError } from '@stride/protocol';

const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'] as const;
const UNSUPPORTED_OPTIONS = ['sslcert', 'sslkey', 'sslfactory', 'socketFactory', 'targetServerType'];

export interface Address {
  host: string;
  port: number;
  database: string;
  sslMode: (typeof SSL_MODES)[number];
  options: URLSearchParams;
}

/** Reads a JDBC URL. It may hold a password, so no message quotes it. */
export function parseAddress(connectionString: string): Address {
  const [, kind, rest = ''] = /^(?:jdbc:)?([a-z\d]+):(.*)$/i.exec(connectionString.trim()) ?? [];
  if (kind && !/^(postgres(ql)?|jdbc)$/.test(kind)) refuse(`The database '${kind}' is not supported.`);
  const withHost = `postgresql:${rest.startsWith('//') ? '' : '//localhost/'}${rest}`;
  if (/^\/\/[^/@]*,[^/@]*(\/|$)/.test(rest)) refuse("A 'connectionString' with several hosts is not supported.");
  if (!kind?.startsWith('postgres') || !URL.canParse(withHost)) refuse("The 'connectionString' is not valid.");
  const url = new URL(withHost);
  const options = url.searchParams;
  if (url.username) options.set('user', decodeURIComponent(url.username));
  if (url.password) options.set('password', decodeURIComponent(url.password));
  const unsupported = UNSUPPORTED_OPTIONS.find((name) => options.has(name));
  if (unsupported) refuse(`The option '${unsupported}' of the 'connectionString' is not supported.`);
  const wanted = options.get('sslmode') ?? (/^(true|)$/.test(options.get('ssl') ?? 'false') ? 'verify-full' : 'prefer');
  return {
    host: url.hostname.replace(/^\[|\]$/g, '') || 'localhost',
    port: Number(url.port || 5432),
    database: decodeURIComponent(url.pathname.slice(1)),
    sslMode: SSL_MODES.find((mode) => mode === wanted) ?? refuse(`'sslmode' must be one of ${SSL_MODES.join(', ')}.`),
    options,
  };
}

function refuse(problem: string): never {
  throw new InputError('BAD_DATA_SOURCE', problem, {
    hint: "The source 'sql' reads PostgreSQL: jdbc:postgresql://HOST:PORT/DATABASE.",
  });
}

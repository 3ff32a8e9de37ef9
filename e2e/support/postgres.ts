import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import pg from 'pg';
import { locate } from '../../tools/programs.mjs';
import { makeTemporaryDirectory } from './files.ts';
import { ROOT, start } from './processes.ts';
import { freePort } from './servers.ts';

/** A real PostgreSQL on loopback, which asks for a password. With `tls` it has a self-signed certificate. */
export async function startPostgres({ tls = false } = {}) {
  const initdb = locate('initdb');
  if (!initdb) throw new Error('PostgreSQL is not installed. Run: node tools/programs.mjs initdb');
  const [port, dir, user, password] = [await freePort(), makeTemporaryDirectory(), 'tester', 'pg-s3cret'];
  // PostgreSQL refuses to run as root.
  const idOf = (flag) => Number(execFileSync('id', [flag, 'nobody']));
  const owner = process.getuid() === 0 ? { uid: idOf('-u'), gid: idOf('-g') } : {};
  const keyStore = (name) => fs.readFileSync(path.join(ROOT, 'e2e/agent/key-stores', name));
  const files = { password, 'certificate.pem': keyStore('certificate.pem'), 'key.pem': keyStore('key.pem') };
  for (const [name, content] of Object.entries(files)) fs.writeFileSync(path.join(dir, name), content, { mode: 0o600 });
  if (owner.uid)
    for (const name of ['.', ...Object.keys(files)]) fs.chownSync(path.join(dir, name), owner.uid, owner.gid);

  const options = { cwd: dir, env: { LC_ALL: 'C' }, ...owner };
  const setUp = ['-D', 'data', '-U', user, '--pwfile=password', '--auth=scram-sha-256', '--encoding=UTF8', '--no-sync'];
  const made = await start(initdb, setUp, options).ended;
  if (made.code !== 0) throw new Error(made.output);
  const settings = [
    `port=${port}`,
    'listen_addresses=127.0.0.1',
    'unix_socket_directories=',
    'fsync=off',
    ...(tls
      ? [
          'ssl=on',
          'ssl_cert_file=../certificate.pem',
          'ssl_key_file=../key.pem',
          'ssl_passphrase_command=echo key-pass',
        ]
      : []),
  ];
  const server = start(
    path.join(path.dirname(fs.realpathSync(initdb)), 'postgres'),
    ['-D', 'data', ...settings.flatMap((setting) => ['-c', setting])],
    options,
  );
  await server.printed(/ready to accept connections/);
  const client = new pg.Client({ host: '127.0.0.1', port, user, password, database: 'postgres', ssl: false });
  await client.connect();
  return {
    port,
    user,
    password,
    connectionString: `jdbc:postgresql://127.0.0.1:${port}/postgres`,
    /** The rows of one statement, each as a list. */
    query: async (text) => (await client.query({ text, rowMode: 'array' })).rows,
    async close() {
      await client.end();
      server.child.kill('SIGINT');
      await server.ended;
      fs.rmSync(dir, { recursive: true });
    },
  };
}

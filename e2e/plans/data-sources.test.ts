import fs from 'node:fs';
import path from 'node:path';
import { readSheet } from 'read-excel-file/node';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import writeExcelFile from 'write-excel-file/node';
import { call, packageOf, sequence, test, trace, waiting } from '../support/cli-fixture.ts';
import { findFiles } from '../support/files.ts';
import { startPostgres } from '../support/postgres.ts';
import { CERTIFICATE } from '../support/redis.ts';

const show = (expression) => trace({ expression });
const script = (text) => ({ script: { script: text } });
const forEach = (dataSource, children, more = {}) => ({ forEach: { dataSource, children, ...more } });
const dataSet = (dataSource, more = {}) => ({ dataSet: { dataSource, ...more } });
const csv = { csv: { file: 'data/people.csv' } };

async function run(user, steps, files = {}, { args = [], env = {} } = {}) {
  user.write(packageOf({ Plan: sequence(...steps) }, '', files));
  return user.execute(args, { env });
}

const expectPass = ({ code, output }) => expect(code, output).toBe(0);
const savedCopy = (user, name) => fs.readFileSync(findFiles(path.join(user.dir, 'reports'), name)[0]);

test('every kind of file feeds keywords', async ({ user }) => {
  const book = await writeExcelFile([
    ['name', 'age'],
    ['Di', 42],
  ]).toBuffer();
  const steps = [
    forEach(csv, [show('"$row.name lives in $row.city"')]),
    forEach({ excel: { file: 'data/people.xlsx' } }, [show('row.name + (row.age.toInteger() + 1)')]),
    forEach({ file: { file: 'data/lines.txt' } }, [show('row.toUpperCase()')]),
    forEach({ folder: { folder: path.join(user.dir, 'data') } }, [show('row.name')]),
    forEach({ json: { json: '{"a": ["1", "2"]}' } }, [show('row.a')]),
    forEach({ 'json-array': { json: '[{"a": [1.50]}]' } }, [show('row.a')]),
    forEach({ sequence: { start: 10, end: 20, inc: 10 } }, [show('row + 1')]),
  ];
  const people = '\ufeffname;city\r\n"Ann; Jr";Zürich\r\n;\r\nBob 5";"Rome"\r\n';
  expectPass(
    await run(user, steps, { 'data/people.csv': people, 'data/people.xlsx': book, 'data/lines.txt': 'x\r\ny' }),
  );
  expect(user.trace().join('|')).toBe(
    'Ann; Jr lives in Zürich|Bob 5" lives in Rome|Di43|X|Y|lines.txt|people.csv|people.xlsx|1|2|[1.50]|11|21',
  );
});

test('a column that does not exist fails the plan, which lists those that do', async ({ user }) => {
  const { code, output } = await run(user, [forEach(csv, [show('row.town')])], {
    'data/people.csv': 'name,city\nAnn,Bern',
  });
  expect(output).toContain("data/people.csv has no column 'town'. The columns are: name, city.");
  expect([code, user.trace()]).toEqual([1, []]);
});

describe('write-back', () => {
  const ids = Array.from({ length: 40 }, (_, id) => id);
  const people = `id,state\n${ids.map((id) => `${id},new\n`).join('')}`;

  test('parallel threads keep every write, a loop that ends early keeps every row, and the package is untouched', async ({
    user,
  }) => {
    const mark = call('Echo', { state: { expression: '"done, $row.id"' } });
    mark.callKeyword.resultMap = 'row';
    const steps = [
      forEach(csv, [mark], { threads: 2 }),
      forEach(csv, [script("row.state += '!'"), { set: { key: 'break', value: 'true' } }]),
      dataSet(csv),
      show('dataSet.nextChunk(2).asJson()'),
    ];
    expectPass(await run(user, steps, { 'data/people.csv': people }));
    expect(user.trace()).toEqual(['[{"id":"0","state":"done, 0!"},{"id":"1","state":"done, 1"}]']);
    expect(String(savedCopy(user, /people\.csv$/))).toBe(
      `id,state\n${ids.map((id) => `${id},"done, ${id}${id ? '' : '!'}"\n`).join('')}`,
    );
    expect(fs.readFileSync(path.join(user.dir, 'data/people.csv'), 'utf8')).toBe(people);
  });

  test('a run that is interrupted saves what it has written, with all rows', async ({ user }) => {
    const steps = [
      forEach(csv, [
        script("row.state = 'seen'"),
        { sleep: { duration: 0 } },
        trace('waiting'),
        { sleep: { duration: 60_000 } },
      ]),
    ];
    user.write(packageOf({ Plan: sequence(...steps) }, '', { 'data/people.csv': people }));
    const running = user.begin();
    await waiting(user);
    running.child.kill('SIGINT');
    expect((await running.ended).code).toBe(130);
    expect(String(savedCopy(user, /people\.csv$/))).toBe(people.replace('new', 'seen'));
  });

  test('a run that is killed leaves what it had written, masked', async ({ user }) => {
    const echo = call('Echo', { state: { expression: '"used by $token"' } });
    echo.callKeyword.resultMap = 'row';
    const sources = [
      forEach({ excel: { file: 'in.xlsx' } }, [echo]),
      forEach(csv, [echo, { sleep: { duration: 60_000 } }]),
    ];
    const files = packageOf({ Plan: sequence(...sources) }, '', {
      'data/people.csv': 'id,state\n1,\n2,\n',
      'in.xlsx': await writeExcelFile([['state'], ['new']]).toBuffer(),
    });
    files['automation-package.yaml'].parameters = [{ key: 'token', protectedValue: true }];
    user.write(files);
    const running = user.begin(['-ep', 'token=tiger5150']);
    await expect.poll(() => findFiles(user.dir, /-data.*(people\.csv|in\.xlsx)$/), { timeout: 30_000 }).toHaveLength(2);
    running.child.kill('SIGKILL');
    await running.ended;
    expect(String(savedCopy(user, /people\.csv$/))).toBe('id,state\n1,used by ***token***\n2,\n');
    expect(await readSheet(savedCopy(user, /in\.xlsx$/))).toEqual([['state'], ['used by ***token***']]);
  });

  test('a protected value that a keyword returns is masked in the saved copies', async ({ user }) => {
    const echo = call('Echo', { state: { expression: 'token' } });
    echo.callKeyword.resultMap = 'row';
    const files = packageOf(
      { Plan: sequence(forEach(csv, [echo]), forEach({ excel: { file: 'in.xlsx' } }, [echo])) },
      '',
      {
        'data/people.csv': 'id,state\n1,\n',
        'in.xlsx': await writeExcelFile([['state'], ['new']]).toBuffer(),
      },
    );
    files['automation-package.yaml'].parameters = [{ key: 'token', value: 'top "secret"', protectedValue: true }];
    user.write(files);
    expectPass(await user.execute());
    expect(String(savedCopy(user, /people\.csv$/))).toBe('id,state\n1,***token***\n');
    expect(await readSheet(savedCopy(user, /in\.xlsx$/))).toEqual([['state'], ['***token***']]);
  });

  test('a data set adds rows to a workbook', async ({ user }) => {
    const steps = [
      dataSet({ excel: { file: 'out.xlsx', worksheet: 'Results', forWrite: true } }),
      forEach({ sequence: {} }, [script('dataSet.addRow([id: row, note: "=$row"])')]),
    ];
    expectPass(await run(user, steps, { 'out.xlsx': await writeExcelFile([['kept']]).toBuffer() }));
    expect(await readSheet(savedCopy(user, /out\.xlsx$/), 'Results')).toEqual([
      ['id', 'note'],
      ['1', '=1'],
      ['2', '=2'],
    ]);
  });
});

describe('PostgreSQL', () => {
  let database;
  beforeAll(async () => void (database = await startPostgres()));
  afterAll(() => database?.close());

  const sql = (query, more = {}) => {
    const { connectionString, user, password } = database;
    return { sql: { connectionString, user, password, driverClass: 'org.postgresql.Driver', query, ...more } };
  };
  async function accounts(table, count = 3) {
    await database.query(`create table ${table} (id int primary key, "State" text, age int)`);
    await database.query(`insert into ${table} select n, 'new' from generate_series(1, ${count}) n`);
    return async () => (await database.query(`select "State" from ${table} order by id`)).flat();
  }

  test('every type is text, NULL is empty, and the password may come from a parameter', async ({ user }) => {
    const query = `select 'é' as a, null as b, 12345678901234567890.10 as c, true as d, date '2024-02-29' as e, '{"k":1}'::json as f;`;
    const steps = [forEach(sql(query, { password: 'parameter:DB' }), [show('row.values().join("|")')])];
    expectPass(await run(user, steps, {}, { args: ['-ep', `DB=${database.password}`] }));
    expect(user.trace()).toEqual(['é||12345678901234567890.10|true|2024-02-29|{"k":1}']);
  });

  test('parallel writes are bound values, in the table that the key comes from', async ({ user }) => {
    await database.query('create schema shop');
    const states = await accounts('shop."Big Table"', 200);
    const query = 'select a.id as key, a."State" as state\nfrom (select 1) other, "Big Table" a';
    const source = sql(query, {
      writePKey: 'KEY',
      connectionString: `${database.connectionString}?currentSchema=shop`,
    });
    expectPass(
      await run(user, [
        forEach(source, [script(`row.state = "it's \\\\ \\$2 -- $row.key"; row.age = 7`)], { threads: 8 }),
      ]),
    );
    expect(await states()).toEqual(Array.from({ length: 200 }, (_, index) => `it's \\ $2 -- ${index + 1}`));
    expect(await database.query('select distinct age from shop."Big Table"')).toEqual([[7]]);
  });

  test('a write is committed before the next step, so a killed run keeps it', async ({ user }) => {
    const states = await accounts('killed');
    const steps = [
      forEach(sql('select * from killed order by id', { writePKey: 'id' }), [
        script("row.State = 'used'"),
        trace('waiting'),
        { sleep: { duration: 60_000 } },
      ]),
    ];
    user.write(packageOf({ Plan: sequence(...steps) }));
    const running = user.begin();
    await waiting(user);
    running.child.kill('SIGKILL');
    await running.ended;
    expect(await states()).toEqual(['used', 'new', 'new']);
  });

  test('a data set that starts over runs its query again', async ({ user }) => {
    await accounts('again');
    const source = sql(`select * from again where "State" = 'new' order by id`, { writePKey: 'id', forWrite: true });
    const turn = [
      { set: { key: 'account', value: { expression: 'dataSet.next()' } } },
      show('account.id'),
      script("if (account.id != '2') account.State = 'used'"),
    ];
    expectPass(await run(user, [dataSet(source, { resetAtEnd: true }), { for: { end: 5, children: turn } }]));
    expect(user.trace()).toEqual(['1', '2', '3', '2', '2']);
  });

  test('each fault fails its step, names its cause, and changes nothing', async ({ user }) => {
    const states = await accounts('faults', 1);
    const write = (text, more) =>
      forEach(sql('select * from faults', { writePKey: 'id', ...more }), [script(text), trace('went on')]);
    const faults = [
      [forEach(sql('select * from nowhere'), []), 'relation "nowhere" does not exist'],
      [forEach(sql('select 1; select 2'), []), 'multiple commands'],
      [forEach(sql('select 1', { password: '' }), []), "it needs a 'password'"],
      [forEach(sql('select 1', { password: 'wrong' }), []), 'password authentication failed'],
      [
        forEach(sql('select 1', { connectionString: `${database.connectionString}?sslmode=require` }), []),
        'does not support SSL',
      ],
      [forEach(sql('select pg_terminate_backend(pg_backend_pid())'), []), 'terminating connection'],
      [write("row.age = 'old'"), 'invalid input syntax for type integer'],
      [write("row['age = 1; --'] = 'x'"), 'The columns are: id, State, age.'],
      [write("row.State = 'x'", { writePKey: '' }), "set 'writePKey'"],
      [write("row.State = 'x'", { writePKey: 'nr' }), "The query has no column 'nr'"],
      [write("row.State = 'x'", { query: 'select id + 1 as id from faults' }), "'id' is not a plain column"],
      [
        sequence(dataSet(sql('select * from faults', { writePKey: 'id' })), script("dataSet.next().State = 'x'")),
        "'forWrite: true'",
      ],
    ];
    const steps = [{ sequence: { continueOnError: true, children: faults.map(([step]) => step) } }];
    const { code, output } = await run(user, steps, {}, { env: { PGPASSWORD: database.password } });
    for (const [, cause] of faults) expect(output).toContain(cause);
    expect([code, user.trace(), await states()]).toEqual([1, [], ['new']]);
    expect(output).not.toContain(database.password);
  });

  test('an interrupt ends the wait for a query', async ({ user }) => {
    user.write(packageOf({ Plan: sequence(forEach(sql('select pg_sleep(600)'), [])) }));
    const running = user.begin();
    await expect
      .poll(() => database.query("select 1 from pg_stat_activity where wait_event = 'PgSleep'"))
      .toHaveLength(1);
    running.child.kill('SIGINT');
    expect((await running.ended).code).toBe(130);
  });

  test('TLS is used where the server has it, and verified when asked', async ({ user, onTestFinished }) => {
    const secure = await startPostgres({ tls: true });
    onTestFinished(() => secure.close());
    const over = (options) =>
      forEach(
        sql('select ssl from pg_stat_ssl where pid = pg_backend_pid()', {
          connectionString: `${secure.connectionString}?${options}`,
        }),
        [show('row.ssl')],
      );
    const { output } = await run(
      user,
      ['', 'sslmode=disable', `sslmode=verify-ca&sslrootcert=${CERTIFICATE}`, 'ssl=true'].map(over),
    );
    expect(user.trace()).toEqual(['true', 'false', 'true']);
    expect(output).toMatch(/self.signed certificate/);
  });
});

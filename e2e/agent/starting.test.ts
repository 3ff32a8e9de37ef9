// Configuring and registering the agent. F97, F98 and so on number the fault cases.
import os from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { BASICS, test } from '../support/agent-fixture.ts';
import { linesOf, writeFiles } from '../support/files.ts';
import { startMockGrid } from '../support/mock-grid.ts';
import { freePort } from '../support/servers.ts';

const SECRET = 'c2VjcmV0LW9mLWF0LWxlYXN0LTMyLWJ5dGVzLWxvbmc=';
const SECURED = { gridSecurity: { jwtSecretKey: SECRET } };

/** The addresses that listen on a port, as the kernel lists them. */
function listenersOn(port) {
  const rows = ['tcp', 'tcp6']
    .flatMap((table) => linesOf(`/proc/net/${table}`))
    .map((line) => line.trim().split(/\s+/));
  const addresses = rows
    .filter(([, local, , state]) => state === '0A' && parseInt(local.split(':')[1], 16) === Number(port))
    .map(([, local]) => local.split(':')[0]);
  return addresses.map((hex) => (/^0+$/.test(hex) ? 'all' : Buffer.from(hex, 'hex').toReversed().join('.')));
}

describe('registering', () => {
  test('F99 F100 F107 it registers at once, on a free port, with its token groups and no properties', async ({
    grid,
    startAgent,
  }) => {
    const tokenGroups = [
      {
        capacity: 2,
        tokenConf: {
          attributes: { os: 'linux', cores: 4, $agenttype: 'java' },
          selectionPatterns: { team: 'shop.*' },
          properties: { password: 'x' },
        },
      },
      { capacity: '1', tokenConf: { attributes: null, properties: null } },
    ];
    const agent = await startAgent({ gridHost: `${grid.url}/`, registrationPeriod: 600_000, tokenGroups });
    const { agentId } = agent.registration.agentRef;
    const token = (attributes, selectionPatterns) => ({
      id: expect.stringMatching(/^[\w-]{36}$/),
      agentid: agentId,
      // The machine may have k6 or JMeter too.
      attributes: expect.objectContaining({ ...attributes, $agenttype: 'node' }),
      selectionPatterns,
    });
    const first = token({ os: 'linux', cores: '4' }, { team: { must: true, selectionPattern: 'shop.*' } });
    expect(agent.registration).toEqual({
      agentRef: { agentId, agentUrl: agent.url, agentType: 'node' },
      tokens: [first, first, token({}, {})],
    });
    expect(grid.requests).toMatchObject([{ url: '/grid/register', headers: { 'content-type': 'application/json' } }]);
    expect(JSON.parse((await agent.request('/token/list')).text)).toEqual(agent.registration.tokens);
  });

  test.for([
    ['agentHost', (port) => [{ agentPort: String(port) }, `http://127.0.0.1:${port}`, '127.0.0.1']],
    [
      'F108 a loopback agentUrl',
      (port) => [{ agentHost: null, agentUrl: `http://localhost:${port}/` }, `http://localhost:${port}`, '127.0.0.1'],
    ],
    [
      'an agentUrl before a proxy',
      (port) => [
        { agentPort: port, agentUrl: 'https://edge.example:7000/a', bindAddress: '127.0.0.2' },
        'https://edge.example:7000/a',
        '127.0.0.2',
      ],
    ],
    [
      "F108 the machine's name",
      (port) => [{ agentPort: port, agentHost: null }, `http://${os.hostname()}:${port}`, 'all'],
    ],
  ])('%s decides what is advertised and where it listens', async ([, describeCase], { startAgent }) => {
    const port = await freePort();
    const [settings, url, address] = describeCase(port);
    expect([(await startAgent(settings)).url, listenersOn(port)]).toEqual([url, [address]]);
  });

  test('registrationOffset delays the first heartbeat, and registrationPeriod repeats it', async ({ grid, launch }) => {
    await launch({ registrationOffset: 1_500, registrationPeriod: 20 }).printed(/listens/);
    await sleep(300);
    expect(grid.registrations).toEqual([]);
    await expect.poll(() => grid.registrations.length).toBeGreaterThan(5);
  });

  test('F98 F103 it follows the grid going away, refusing and coming back, and logs each change once', async ({
    grid,
    startAgent,
    onTestFinished,
  }) => {
    const agent = await startAgent({ registrationPeriod: 30 });
    const registered = () => agent.request('/registered');
    await expect.poll(registered).toEqual({ status: 200, text: 'Agent is registered' });
    grid.statusOf.register = 401;
    await expect.poll(registered).toEqual({ status: 500, text: 'Agent is not registered' });
    await grid.close();
    await agent.printed(/ECONNREFUSED/);
    await sleep(300);
    expect(await agent.request('/running')).toEqual({ status: 200, text: '"Agent is running"' });
    onTestFinished((await startMockGrid(grid.port)).close);
    await expect.poll(registered).toMatchObject({ status: 200 });
    await expect
      .poll(() =>
        agent.output.match(
          /Registered with|Cannot register with the grid at http\S+ (it refused|connect ECONNREFUSED)/g,
        ),
      )
      .toHaveLength(4);
  });

  test('F97 a port that is taken ends the agent before it registers', async ({ grid, launch }) => {
    const run = await launch({ agentPort: grid.port }).ended;
    expect([run.code, run.stderr, grid.registrations]).toEqual([
      1,
      expect.stringContaining(`Cannot listen on port ${grid.port}: it is already in use`),
      [],
    ]);
  });
});

describe('configuration', () => {
  test('F102 F106 placeholders come from arguments and the environment, stay text, and are left alone in comments', async ({
    dir,
    grid,
    startAgent,
  }) => {
    writeFiles(dir, {
      'conf.yml':
        '\uFEFF# ${unset}\r\ngridHost: ${myGrid}\r\nagentHost: nowhere.example\r\ntokenGroups: [{ capacity: ${N}, tokenConf: { properties: { odd: ${ODD}, url: "http://${host}/x" } } }]\r\n',
    });
    const odd = `a: "b' #c, \\d $& \${e}}\n`;
    const agent = await startAgent(false, {
      args: ['-config=conf.yml', `-MYGRID=${grid.url}`, '-host=shop', '-agentHost=127.0.0.1', '-property.myKey=1=2'],
      env: { N: '3', ODD: odd, host: 'loses' },
    });
    const { payload } = await agent
      .token(grid.addProject('exports.K = (i, output, s, properties) => output.send(properties);'))
      .call('K');
    expect([agent.registration.tokens.length, payload]).toMatchObject([3, { odd, url: 'http://shop/x', myKey: '1=2' }]);
  });

  test('a JSON file works, with a bare placeholder, and JVM keys get one log line', async ({
    dir,
    grid,
    startAgent,
  }) => {
    writeFiles(dir, {
      'conf.json': `{\n\t"gridHost": "${grid.url}", "agentHost": "127.0.0.1",\n\t"tokenGroups": [{"capacity": \${n}}], "agentForker": {"vmArgs": "-Xmx1g", "gridPort": 0}\n}`,
    });
    const agent = await startAgent(false, { args: ['-f', 'conf.json', '-n=2'] });
    expect(agent.registration.tokens).toHaveLength(2);
    await agent.printed(/only concern a JVM, and are ignored: vmArgs, gridPort/);
  });

  test('without a file, arguments are enough', async ({ grid, startAgent }) => {
    expect(
      (await startAgent(false, { args: [`-gridHost=${grid.url}`, '-agentHost=127.0.0.1'] })).registration.tokens,
    ).toHaveLength(10);
  });

  const START = `gridSecurity:\n  jwtSecretKey: ${SECRET}\ngridHost: http://127.0.0.1:1\n`;
  const TOKENS = 'tokenGroups: [capacity: 1]\n';
  test.for([
    [
      'F102',
      `${START}${TOKENS}agentUrl: \${where}`,
      'conf.yaml:5:1: The placeholder ${where} has no value. Pass -where=VALUE',
    ],
    ['F105', `${START}${TOKENS}agentProt: 1`, "conf.yaml:5:1: Unknown key 'agentProt'. Did you mean 'agentPort'?"],
    [
      'F105',
      `${START}${TOKENS}agentForker:\n  enable: true`,
      "conf.yaml:6:3: Unknown key 'enable'. Did you mean 'enabled'?",
    ],
    ['F105', START, "'tokenGroups' is missing."],
    ['F105', `${START}tokenGroups: []`, "'tokenGroups' needs a group with a capacity of 1 or more."],
    ['F105', `${TOKENS}gridHost: localhost:8081`, "conf.yaml:2:1: 'gridHost' must be a URL that starts with http://"],
    ['F106', `${START}${TOKENS}  broken: [`, 'conf.yaml:5:'],
    ['F106', `gridSecurity:\n  jwtSecretKey: *${SECRET}`, 'conf.yaml:2:17: No anchor'],
    [
      'F106',
      `${TOKENS}gridHost: http://127.0.0.1:1\ngridSecurity:\n  jwtSecretKey: !${SECRET}`,
      'conf.yaml:4:17: This tag',
    ],
    ['F106', `gridSecurity:\n  jwtSecretKey: |${SECRET}`, 'conf.yaml:2:'],
    ['F106', `${TOKENS}gridHost: http://127.0.0.1:1\ngridSecurity: {jwtSecretKey:${SECRET}}`, 'conf.yaml:3:'],
    ['F106', `${TOKENS}gridHost: http://user:${SECRET}@127.0.0.1:1`, "'gridHost' must not hold a user or password."],
    ['F101', `${START}${TOKENS}ssl: true`, "conf.yaml:5:1: 'ssl' needs a keyStorePath."],
  ])(
    '%s bad configuration %# is refused, without showing the secret',
    async ([, content, message], { dir, launch }) => {
      writeFiles(dir, { 'conf.yaml': content });
      const run = await launch(false, { args: ['-f', 'conf.yaml'] }).ended;
      expect(run).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
      expect(run.output).not.toContain(SECRET.slice(0, 12));
    },
  );

  test('logging has a level, a format and a file, LOG_LEVEL wins, and calls are not logged by default', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const agent = await startAgent(
      { ...SECURED, logging: { level: 'error', format: 'json', file: 'logs/agent.log' } },
      { env: { LOG_LEVEL: 'INFO' } },
    );
    const session = await agent.reserve(grid.addProject(BASICS));
    await session.call('Echo');
    const lines = linesOf(`${dir}/logs/agent.log`);
    await session.call('Missing');
    await session.release();
    expect(JSON.parse(lines[0])).toMatchObject({ level: 'info', msg: expect.stringContaining('listens') });
    expect([linesOf(`${dir}/logs/agent.log`), agent.output]).toEqual([lines, '']);
  });

  test('F104 exposeMetrics serves calls, tokens, workers and cache, without a token', async ({ grid, startAgent }) => {
    const agent = await startAgent({ ...SECURED, exposeMetrics: true });
    const session = await agent.reserve(grid.addProject(BASICS));
    for (const keyword of ['Echo', 'Echo', 'Missing']) await session.call(keyword);
    const lines = (await (await fetch(`${agent.url}/metrics`)).text()).split('\n');
    expect(lines).toEqual(
      expect.arrayContaining([
        'stride_agent_calls_total{result="passed"} 2',
        'stride_agent_calls_total{result="failed"} 1',
        'stride_agent_call_seconds_count 3',
        'stride_agent_tokens{state="free"} 3',
        'stride_agent_workers{state="busy"} 1',
        'stride_cache_entries 2',
        expect.stringMatching(/^process_resident_memory_bytes \d+/),
      ]),
    );
    expect((await (await startAgent({ workingDir: 'other' })).request('/metrics')).status).toBe(404);
  });
});

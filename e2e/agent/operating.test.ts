// Configuring, probing and stopping the agent. F94, F95 and so on number the fault cases.
import fs from 'node:fs';
import https from 'node:https';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { BASICS, pidIn, test } from '../support/agent-fixture.ts';
import { linesOf, writeFiles } from '../support/files.ts';
import { bearer, callBody, startMockGrid } from '../support/mock-grid.ts';
import { descendantsOf, isAlive, until } from '../support/processes.ts';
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

describe('security', () => {
  const store = (name) => path.join(import.meta.dirname, 'key-stores', name);
  const passwords = { keyStorePassword: 'store-pass', keyManagerPassword: 'key-pass' };
  test.for([
    ['JKS', { keyStorePath: store('agent.jks') }],
    ['PKCS12', { keyStorePath: store('pkcs12-named.jks') }],
    ['PEM', { keyStorePath: store('certificate.pem'), privateKeyPath: store('key.pem') }],
  ])(
    'F101 TLS is served from %s, and wrong passwords refuse the start',
    async ([, keyStore], { launch, startAgent }) => {
      const wrong = await launch({ ssl: true, ...keyStore, keyStorePassword: 'hunter2', keyManagerPassword: 'hunter2' })
        .ended;
      expect([wrong.code, wrong.output.includes('hunter2'), wrong.stderr]).toEqual([
        2,
        false,
        expect.stringContaining(`${keyStore.keyStorePath} cannot be used`),
      ]);
      const { url } = await startAgent({ ssl: true, ...keyStore, ...passwords });
      const ca = fs.readFileSync(store('certificate.pem'));
      const response = await new Promise((resolve, reject) =>
        https.get(`${url}/running`, { ca }, resolve).on('error', reject),
      );
      expect(response.resume().statusCode).toBe(200);
    },
  );

  test('F109 with a secret, only a valid HS256 token passes, and the agent signs its own requests', async ({
    grid,
    startAgent,
  }) => {
    const agent = await startAgent(SECURED);
    const ask = async (authorization) =>
      (await agent.request(`/token/${agent.token().id}/reserve`, { headers: { authorization } })).text;
    const now = Math.floor(Date.now() / 1000);
    expect(await ask('')).toBe('{"error":"Missing or invalid Authorization header"}');
    for (const header of ['Bearer x', bearer('other'), bearer(SECRET, {}, 'none'), bearer(SECRET, { nbf: now + 99 })])
      expect(await ask(header)).toBe('{"error":"Invalid token"}');
    const shortLived = bearer(SECRET, { exp: now + 3 });
    expect([await ask(bearer(SECRET, {})), await ask(shortLived)]).toEqual(['{}', '{}']);
    await expect.poll(() => ask(shortLived)).toBe('{"error":"Token expired"}');
    expect((await fetch(`${agent.url}/running`)).status).toBe(200);

    await agent.token(grid.addProject(BASICS)).call('Echo');
    expect(grid.requests.map(({ url }) => url.split('/')[2])).toEqual(expect.arrayContaining(['register', 'file']));
    for (const { headers } of grid.requests) {
      const claims = JSON.parse(Buffer.from(headers.authorization.split('.')[1], 'base64url'));
      expect([headers.authorization, claims.exp - claims.iat]).toEqual([bearer(SECRET, claims), 3600]);
    }
  });

  test('F108 without a secret it says so, and keeps its control routes from web pages', async ({ startAgent }) => {
    const agent = await startAgent();
    await agent.printed(/No gridSecurity.jwtSecretKey is set/);
    for (const [route, method] of [['/token/list'], ['/pre-stop'], ['/shutdown', 'POST']]) {
      expect((await agent.request(route, { method, headers: { origin: 'http://page.example' } })).status).toBe(403);
    }
    const open = await startAgent({ workingDir: 'other', gridSecurity: { allowUnauthenticated: true } });
    expect((await open.request('/token/list', { headers: { origin: 'http://page.example' } })).status).toBe(200);
    expect(open.output).not.toContain('jwtSecretKey');
  });

  const SHOW = {
    'package.json': { scripts: { postinstall: 'env > install-env && touch "$HOME"' } },
    'keywords/k.js': `${BASICS} exports.K = (i, output) => { fs.writeFileSync('own', ''); output.send({ uid: process.getuid(), env: process.env, installEnv: fs.readFileSync('install-env', 'utf8') }); };`,
  };

  test("F110 keywords and installs do not see the agent's secret, nor more than an allow-list", async ({
    grid,
    startAgent,
  }) => {
    const env = { GRID_SECRET: SECRET, SHOP: 'north', OTHER: 'x' };
    const show = async (settings) => {
      const agent = await startAgent(
        { gridSecurity: { jwtSecretKey: '${GRID_SECRET}' }, ...settings },
        { env, secret: SECRET },
      );
      return (await agent.token(grid.addProject(SHOW)).call('K')).payload;
    };
    const all = await show({});
    expect([all.env.SHOP, all.env.OTHER, JSON.stringify(all).includes(SECRET)]).toEqual(['north', 'x', false]);
    const listed = await show({
      workingDir: 'other',
      agentForker: { allowedEnvironment: ['SHOP', 'npm_config_cache'] },
    });
    expect([listed.env.SHOP, listed.env.OTHER, listed.installEnv.includes('OTHER=')]).toEqual([
      'north',
      undefined,
      false,
    ]);
  });

  // Only root can start a process as another user.
  test.runIf(process.getuid() === 0)(
    "F110 with a separate user, keywords cannot read the agent's configuration",
    async ({ dir, grid, startAgent }) => {
      fs.chmodSync(dir, 0o755);
      const agent = await startAgent(
        { ...SECURED, agentForker: { user: { uid: 65_534, gid: 65_534 } } },
        { env: { npm_config_cache: '' } },
      );
      fs.chmodSync(`${dir}/AgentConf.yaml`, 0o600);
      const session = await agent.reserve(grid.addProject(SHOW));
      expect(await session.call('K')).toMatchObject({ error: undefined, payload: { uid: 65_534 } });
      expect((await session.call('Read', { file: `${dir}/AgentConf.yaml` })).error).toContain('EACCES');
    },
  );
});

describe('stopping', () => {
  const HOLD = (dir) => `${BASICS}
    exports.Hold = (input, output, session) => {
      const daemon = require('child_process').spawn('sleep', ['600'], { detached: true, stdio: 'ignore' });
      session.set('browser', { close: () => fs.appendFileSync('${dir}/closed', 'closed\\n') });
      output.add('pids', [process.pid, daemon.pid]);
    };
    exports.Stop = (input, output, session, properties, live, context) => context.shutdownAgent();`;
  const maintenance = (grid) =>
    grid.requests.filter(({ url }) => url.endsWith('/maintenance')).map(({ url }) => url.split('/')[3]);

  test('F94 SIGTERM withdraws the tokens, serves open sessions with heartbeats running, and then leaves', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const [agent, project] = [await startAgent({ registrationPeriod: 30 }), grid.addProject(HOLD(dir))];
    const session = await agent.reserve(project);
    await session.call('Hold');
    const running = session.call('Sleep', { ms: 800, started: `${dir}/started` });
    await pidIn(`${dir}/started`);
    const processes = descendantsOf(agent.pid);
    agent.child.kill('SIGTERM');
    await expect
      .poll(() => maintenance(grid).toSorted())
      .toEqual(agent.registration.tokens.map(({ id }) => id).toSorted());
    expect((await agent.request('/registered')).status).toBe(500);

    const heartbeats = grid.registrations.length;
    const granted = await agent.reserve(project, 1);
    expect([(await running).error, (await granted.call('Count')).error, (await granted.release()).status]).toEqual([
      undefined,
      undefined,
      200,
    ]);
    await expect.poll(() => grid.registrations.length).toBeGreaterThan(heartbeats);
    expect((await session.release()).status).toBe(200);
    expect([(await agent.ended).code, linesOf(`${dir}/closed`)]).toEqual([0, ['closed']]);
    await expect.poll(() => processes.filter(isAlive)).toEqual([]);
  });

  test('after gracefulShutdownTimeout, running calls are answered and sessions closed', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const agent = await startAgent({ gracefulShutdownTimeout: 300 });
    const session = await agent.reserve(grid.addProject(HOLD(dir)));
    await session.call('Hold');
    const running = session.call('Sleep', { ms: 60_000, started: `${dir}/started` });
    await pidIn(`${dir}/started`);
    agent.child.kill('SIGTERM');
    expect((await running).error).toBe('Keyword execution was interrupted: the agent is stopping.');
    expect([(await agent.ended).code, linesOf(`${dir}/closed`)]).toEqual([0, ['closed']]);
  });

  test('a reply that is still being sent is not cut off', async ({ grid, startAgent }) => {
    const agent = await startAgent();
    const project = grid.addProject(
      "exports.K = (i, output) => output.attach({ name: 'big', hexContent: Buffer.alloc(3e7) });",
    );
    const response = await fetch(`${agent.url}/token/${agent.token().id}/process`, {
      method: 'POST',
      body: JSON.stringify(callBody(project, 'K')),
    });
    agent.child.kill('SIGTERM');
    await sleep(1_000);
    expect([(await response.json()).payload.attachments[0].hexContent.length, (await agent.ended).code]).toEqual([
      4e7, 0,
    ]);
  });

  test('where maintenance is refused, heartbeats stop instead', async ({ grid, startAgent }) => {
    grid.statusOf.maintenance = 404;
    const agent = await startAgent({ registrationPeriod: 20 });
    await agent.reserve();
    agent.child.kill('SIGTERM');
    await agent.printed(/heartbeats stop instead/);
    await sleep(100);
    const heartbeats = grid.registrations.length;
    await sleep(300);
    expect([grid.registrations.length, isAlive(agent.pid)]).toEqual([heartbeats, true]);
  });

  test('/pre-stop answers once drained and leaves the server up, and /shutdown stops it', async ({
    grid,
    startAgent,
  }) => {
    const agent = await startAgent();
    const session = await agent.reserve(grid.addProject(BASICS));
    const preStop = agent.request('/pre-stop');
    expect(await Promise.race([preStop, sleep(800, 'waiting')])).toBe('waiting');
    await session.release();
    expect([
      (await preStop).status,
      (await agent.request('/running')).status,
      (await session.reserve()).status,
    ]).toEqual([204, 200, 503]);
    await expect(session.call('Echo')).rejects.toThrow('503: The agent is draining');
    expect([(await agent.request('/shutdown', { method: 'POST' })).status, (await agent.ended).code]).toEqual([204, 0]);
  });

  test('a keyword can stop the agent only with exposeAgentControlServices', async ({ dir, grid, startAgent }) => {
    const project = grid.addProject(HOLD(dir));
    expect((await (await startAgent()).token(project).call('Stop')).error).toContain('exposeAgentControlServices');
    const agent = await startAgent({ workingDir: 'other', exposeAgentControlServices: true });
    expect([(await agent.token(project).call('Stop')).error, (await agent.ended).code]).toEqual([undefined, 0]);
  });

  test("F95 SIGKILL ends the workers' process trees, and a start removes what even so was left", async ({
    dir,
    grid,
    startAgent,
  }) => {
    const hold = async (agent) => (await (await agent.reserve(grid.addProject(HOLD(dir)))).call('Hold')).payload.pids;
    const first = await startAgent();
    const pids = await hold(first);
    first.child.kill('SIGKILL');
    await expect.poll(() => pids.filter(isAlive)).toEqual([]);

    const second = await startAgent();
    const [worker, daemon] = await hold(second);
    process.kill(
      descendantsOf(second.pid).find((pid) => fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('reaper')),
      'SIGKILL',
    );
    second.child.kill('SIGKILL');
    await until(() => !isAlive(worker));
    expect(isAlive(daemon)).toBe(true);
    await startAgent();
    await expect.poll(() => isAlive(daemon)).toBe(false);
  });
});

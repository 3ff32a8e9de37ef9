// A grid of containers for tests. docs/testing.md explains it.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { GenericContainer, getContainerRuntimeClient, Wait } from 'testcontainers';
import { toBytes } from '../support/files.ts';
import { ROOT, start, until } from '../support/processes.ts';

export const imageOf = (service) =>
  process.env[`STRIDE_${service.toUpperCase()}_IMAGE`] ?? (service === 'redis' ? 'redis:7' : `stride-test/${service}`);

export async function docker(...args) {
  const { code, output, stdout } = await start('docker', args).ended;
  if (code !== 0) throw new Error(`docker ${args.join(' ')} failed:\n${output}`);
  return stdout;
}

/** Two networks with no way out: `control` and `site`. Containers are added by name, and are all removed by `stop`. */
export async function startContainers() {
  const client = await getContainerRuntimeClient();
  const id = randomBytes(4).toString('hex');
  const networks = { control: `stride-control-${id}`, site: `stride-site-${id}` };
  for (const Name of Object.values(networks)) await client.network.create({ Name, Internal: true });
  const all = {};

  async function add(name, container, { network = 'control', aliases = [], readyAt = /listens at/ } = {}) {
    let log = '';
    // `withNetworkAliases` would also put it on the default bridge, where all reach each other.
    container.createOpts.NetworkingConfig = {
      EndpointsConfig: { [networks[network]]: { Aliases: [name, ...aliases] } },
    };
    const started = await container
      .withNetworkMode(networks[network])
      .withHostname(name)
      .withWaitStrategy(Wait.forAll([]))
      .withName(`stride-${name}-${id}`)
      .start();
    const target = started.getId();
    const logs = async () => (log = (await start('docker', ['logs', target]).ended).output);
    const readyCount = async () => (await logs()).split(readyAt).length - 1;
    const waitUntilReady = (earlier) =>
      until(
        async () => (await readyCount()) > earlier,
        () => `${name} to start:\n${log}`,
        100,
      );
    all[name] = {
      id: target,
      logs,
      exec: (...command) => started.exec(command),
      write: (files) =>
        started.copyContentToContainer(
          Object.entries(files).map(([file, content]) => ({ target: file, content: toBytes(content) })),
        ),
      kill: () => docker('kill', target),
      /** Resolves to the exit code. */
      stop: async () => Number(await docker('stop', '--time=60', target).then(() => docker('wait', target))),
      async start() {
        const earlier = await readyCount();
        await docker('start', target);
        await waitUntilReady(earlier);
      },
      join: (other) => docker('network', 'connect', `--alias=${name}`, networks[other], target),
      leave: (other) => docker('network', 'disconnect', networks[other], target),
    };
    if (readyAt) await waitUntilReady(0);
    return all[name];
  }

  return {
    all,
    add,
    async saveLogs(title) {
      for (const [name, { logs }] of Object.entries(all)) saveLog(title, name, await logs());
    },
    async stop() {
      const ids = (await docker('ps', '--all', '--quiet', `--filter=name=-${id}`)).split('\n').filter(Boolean);
      if (ids.length > 0) await docker('rm', '--force', '--volumes', ...ids);
      await docker('network', 'rm', ...Object.values(networks));
    },
  };
}

export function saveLog(title, name, text) {
  const file = path.join(ROOT, 'container-logs', title.replace(/\W+/g, '-').slice(0, 80), `${name}.log`);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, text);
  console.error(`The log of ${name} is in ${path.relative(ROOT, file)}`);
}

/** Adds a container of the CLI's image, in which commands run. */
export async function addClient(containers, environment, files = []) {
  const container = new GenericContainer(imageOf('cli'))
    .withEntrypoint(['sleep', 'infinity'])
    .withEnvironment(environment)
    .withCopyContentToContainer(files);
  const cli = await containers.add('cli', container, { readyAt: null });
  const stride = (...args) => cli.exec('node', '/app/main.js', ...args);
  let count = 0;
  return {
    stride,
    /** Runs a package that is given as its files. */
    async execute(packageFiles, ...args) {
      const folder = `/packages/${++count}`;
      await cli.write(
        Object.fromEntries(Object.entries(packageFiles).map(([name, content]) => [`${folder}/${name}`, content])),
      );
      return stride('ap', 'execute', `--package=${folder}`, ...args);
    },
    /** A GET from inside a container. Without an answer, `status` is the error's code. */
    async get(url, { from = cli, headers = {} } = {}) {
      const script = `fetch(process.argv[1], { headers: JSON.parse(process.argv[2]), signal: AbortSignal.timeout(2000) })
        .then(async (r) => ({ status: r.status, text: await r.text() }), (e) => ({ status: e.cause?.code ?? e.name }))
        .then((answer) => process.stdout.write(JSON.stringify(answer), () => process.kill(process.pid)))`;
      return JSON.parse((await from.exec('node', '-e', script, url, JSON.stringify(headers))).stdout);
    },
  };
}

/**
 * Redis, two controllers and the CLI on `control`, the agents on `site`, and the proxy on both. Every hop has TLS and
 * JWT. `agents` maps a name to that agent's further variables.
 */
export async function startGrid(containers, { agents, proxyVolumeMb }) {
  const [secret, apiKey] = [randomBytes(32).toString('hex'), randomBytes(16).toString('hex')];
  const hosts = ['controller', 'controller-1', 'controller-2', 'proxy', ...Object.keys(agents)];
  const options = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -out - -days 2 -subj /CN=stride -addext`;
  const pem = execFileSync(
    'openssl',
    [...options.split(' '), `subjectAltName=${hosts.map((host) => `DNS:${host}`).join()}`],
    { stdio: 'pipe' },
  );
  const files = [{ target: '/tls.pem', content: pem }];
  const service = (kind, environment) =>
    new GenericContainer(imageOf(kind)).withCopyContentToContainer(files).withEnvironment({
      NODE_EXTRA_CA_CERTS: '/tls.pem',
      STRIDE_SSL: 'true',
      STRIDE_KEY_STORE_PATH: '/tls.pem',
      STRIDE_GRID_SECURITY_JWT_SECRET_KEY: secret,
      STRIDE_EXPOSE_METRICS: 'true',
      ...environment,
    });

  const volume = (await docker('volume', 'create')).trim();
  const addController = (name) =>
    containers.add(
      name,
      service('controller', {
        STRIDE_URL: 'https://controller:8081',
        STRIDE_API_KEYS: apiKey,
        STRIDE_REDIS_URL: `redis://:${secret}@redis`,
        STRIDE_LEASE_MS: '2000',
        STRIDE_AGENT_TTL_MS: '20000',
      }).withBindMounts([{ source: volume, target: '/data' }]),
      { aliases: ['controller'] },
    );
  const addAgent = ([name, environment]) =>
    containers.add(
      name,
      service('agent', {
        STRIDE_GRID_HOST: 'https://proxy:8082',
        STRIDE_AGENT_PORT: '8083',
        STRIDE_REGISTRATION_PERIOD: '500',
        STRIDE_TOKEN_GROUPS: JSON.stringify([{ capacity: 2, tokenConf: { attributes: { name } } }]),
        ...environment,
      }),
      { network: 'site', readyAt: /Registered with/ },
    );
  const redis = new GenericContainer(imageOf('redis')).withCommand([
    'redis-server',
    '--save',
    '',
    '--requirepass',
    secret,
  ]);
  const proxy = service('proxy', { STRIDE_GRID_URL: 'https://controller:8081' }).withTmpFs({
    '/data': `size=${proxyVolumeMb}m,uid=1000,mode=700`,
  });
  const [client] = await Promise.all([
    addClient(
      containers,
      { NODE_EXTRA_CA_CERTS: '/tls.pem', STRIDE_STEP_URL: 'https://controller-1:8081', STRIDE_TOKEN: apiKey },
      files,
    ),
    containers
      .add('redis', redis, { readyAt: /Ready to accept/ })
      .then(() => addController('controller-1'))
      .then(() => addController('controller-2')),
    containers.add('proxy', proxy).then(({ join }) => join('site')),
    ...Object.entries(agents).map(addAgent),
  ]);
  return { ...client, apiKey, stop: () => containers.stop().then(() => docker('volume', 'rm', volume)) };
}

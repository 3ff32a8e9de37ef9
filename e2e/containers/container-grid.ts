// A grid of containers for tests. docs/testing.md explains it.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { GenericContainer } from 'testcontainers';
import { docker, imageOf } from './containers.ts';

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

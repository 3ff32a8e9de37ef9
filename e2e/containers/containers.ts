// Containers and their networks, for tests.
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { getContainerRuntimeClient, Wait } from 'testcontainers';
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

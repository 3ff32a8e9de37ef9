// Needs a Docker engine: run it through tools/with-docker.mjs, as `npm test` does.
import path from 'node:path';
import { GenericContainer, Network, Wait } from 'testcontainers';
import { expect, onTestFinished } from 'vitest';
import { call, equals, packageOf, test, testCase } from '../support/cli-fixture.ts';
import { ROOT } from '../support/processes.ts';

const NODE_IMAGE = process.env.STRIDE_NODE_IMAGE ?? 'node:22-slim';
const REDIS_IMAGE = process.env.STRIDE_REDIS_IMAGE ?? 'redis:7';
const SECRET = 'a-secret-of-at-least-thirty-two-bytes';

test('a package runs on Redis, controller and agent containers', { timeout: 300_000 }, async ({ user }) => {
  const network = await new Network().start();
  onTestFinished(() => network.stop());
  const startContainer = async (container, alias, readyLine) => {
    const started = await container
      .withNetwork(network)
      .withNetworkAliases(alias)
      .withWaitStrategy(Wait.forLogMessage(readyLine))
      .start();
    onTestFinished(() => started.stop());
    return started;
  };
  const service = (name, settings) =>
    new GenericContainer(NODE_IMAGE)
      .withCopyDirectoriesToContainer([{ source: path.join(ROOT, 'dist'), target: '/stride/dist' }])
      .withCopyContentToContainer([
        { content: '{"type": "module"}', target: '/stride/package.json' },
        {
          content: JSON.stringify({ gridSecurity: { jwtSecretKey: '${SECRET}' }, ...settings }),
          target: '/stride/conf.json',
        },
      ])
      .withEnvironment({ SECRET })
      .withWorkingDir('/stride')
      .withCommand(['node', 'dist/stride.js', name, '-f', 'conf.json']);

  const redisCommand = ['redis-server', '--requirepass', 'redis-password', '--save', ''];
  await startContainer(
    new GenericContainer(REDIS_IMAGE).withCommand(redisCommand),
    'redis',
    /Ready to accept connections/,
  );
  const settings = { url: 'http://controller:8081', redisUrl: 'redis://:redis-password@redis', apiKeys: ['key'] };
  const controller = await startContainer(
    service('controller', settings).withExposedPorts(8081),
    'controller',
    /listens at/,
  );
  const agents = {};
  for (const site of ['north', 'south']) {
    const tokenGroups = [{ capacity: 2, tokenConf: { attributes: { site } } }];
    agents[site] = await startContainer(
      service('agent', { gridHost: settings.url, agentHost: site, agentPort: 8082, tokenGroups }),
      site,
      /Registered/,
    );
  }

  const keywords = `exports.Where = (input, output, session, properties, { measures }) => {
    measures.addMeasure('look', 1);
    output.send({ host: require('os').hostname(), n: (session.n = (session.n ?? 0) + 1) });
  };`;
  const at = (site) => ({
    session: {
      routing: [{ site }],
      children: [call('Where'), call('Where', {}, equals('n', '2'), equals('host', agents[site].getHostname()))],
    },
  });
  user.write(
    packageOf(
      {
        Sites: testCase(at('north'), at('south')),
        Load: { threadGroup: { users: 6, iterations: 20, children: [call('Echo')] } },
      },
      keywords,
    ),
  );
  const url = `http://${controller.getHost()}:${controller.getMappedPort(8081)}`;
  const run = await user.stride(['ap', 'execute', `--stepUrl=${url}`, '--token=key']).ended;
  expect(run).toMatchObject({ code: 0, stderr: '', stdout: expect.stringContaining('2 plans: 2 PASSED') });

  // The agents' control routes and the controller's API are closed to those without the secrets.
  expect((await fetch(`${url}/rest/executions`)).status).toBe(401);
  const probe = "fetch('http://north:8082/token/list').then(({ status }) => console.log(status))";
  expect((await agents.south.exec(['node', '-e', probe])).stdout).toBe('401\n');
});

// There is no cluster here. Each Deployment's container is run as a kubelet would, with its Service's name.
import fs from 'node:fs';
import { GenericContainer } from 'testcontainers';
import { expect, onTestFinished, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { call, packageOf, testCase } from '../support/cli-fixture.ts';
import { ROOT } from '../support/processes.ts';
import { addClient } from './container-grid.ts';
import { imageOf, startContainers } from './containers.ts';

class ReadOnlyContainer extends GenericContainer {
  constructor(image) {
    super(image);
    Object.assign(this.hostConfig, { ReadonlyRootfs: true, CapDrop: ['ALL'] });
  }
}

test("the manifests' containers form a grid, answer their probes, and stop on SIGTERM", async ({ task }) => {
  const containers = await startContainers();
  onTestFinished(async () => {
    if (task.result.state === 'fail') await containers.saveLogs(task.name);
    await containers.stop();
  });
  const client = await addClient(containers, {
    STRIDE_STEP_URL: 'http://controller:8081',
    STRIDE_TOKEN: 'the-api-key',
  });
  const services = ['redis', 'controller', 'proxy', 'agent'];
  for (const name of services) {
    const [deployment] = parseAllDocuments(fs.readFileSync(`${ROOT}/docker/kubernetes/${name}.yaml`, 'utf8'));
    const [spec] = deployment.toJS().spec.template.spec.containers;
    const env = {};
    const expand = (text) => text.replace(/\$\((\w+)\)/g, (_, variable) => env[variable]);
    for (const { name: variable, value, valueFrom } of spec.env)
      env[variable] = valueFrom ? `the-${valueFrom.secretKeyRef.key}` : expand(value);
    const container = new ReadOnlyContainer(imageOf(name))
      .withUser('1000:1000')
      .withEnvironment(env)
      .withCommand(spec.command?.map(expand) ?? [])
      .withTmpFs(
        Object.fromEntries((spec.volumeMounts ?? []).map(({ mountPath }) => [mountPath, 'uid=1000,mode=700,exec'])),
      );
    const { logs } = await containers.add(name, container, { readyAt: /listens at|Registered with|Ready to accept/ });
    expect(await logs()).not.toContain('is no setting');
    for (const { httpGet } of [spec.startupProbe, spec.livenessProbe, spec.readinessProbe].filter(
      (probe) => probe?.httpGet,
    ))
      expect((await client.get(`http://${name}:${spec.ports[0].containerPort}${httpGet.path}`)).status).toBe(200);
  }
  expect(await client.execute(packageOf({ Plan: testCase(call('Echo')) }))).toMatchObject({ exitCode: 0 });
  const { text } = await client.get('http://controller:8081/metrics');
  for (const part of ['# TYPE stride_grid_queue_depth gauge', 'stride_grid_tokens{state="IN_USE"} 0'])
    expect(text).toContain(part);
  for (const name of services.toReversed()) expect(await containers.all[name].stop()).toBe(0);
});

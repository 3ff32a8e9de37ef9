import path from 'node:path';
import { writeFiles } from '../support/files.ts';
import { start, STRIDE } from '../support/processes.ts';

/**
 * Runs `work` with the URL of a controller that has one agent. `route` says how that agent is reached: `direct`,
 * `proxy`, or `outbound`, which is through a proxy too.
 */
export async function withGrid({ directory, projects }, route, work) {
  const services = [];
  const serve = async (name, settings, ready) => {
    const cwd = writeFiles(path.join(directory, `${route}-${name}`), { 'conf.yaml': settings });
    services.push(start(process.execPath, [STRIDE, name, '-f', 'conf.yaml'], { cwd, env: projects.env }));
    return (await services.at(-1).printed(ready))[1];
  };
  try {
    const listens = /listens at (\S+),/;
    const url = await serve('controller', { port: 0 }, listens);
    const gridHost =
      route === 'direct' ? url : await serve('proxy', { gridUrl: url, gridProxyHost: '127.0.0.1' }, listens);
    const connection = route === 'outbound' ? { agentConnection: 'outbound' } : { agentHost: '127.0.0.1' };
    await serve('agent', { gridHost, ...connection, tokenGroups: [{ capacity: 5 }] }, /Registered with/);
    return await work(url);
  } finally {
    for (const { child, ended } of services.toReversed()) await (child.kill(), ended);
  }
}

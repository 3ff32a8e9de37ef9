// Starts Step's own parts, from where the user keeps them.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { onTestFinished } from 'vitest';
import { writeFiles } from '../support/files.ts';
import { start, until } from '../support/processes.ts';
import { freePort } from '../support/servers.ts';

const { STEP_GRID_CLASSPATH: classpath, STEP_NODE_AGENT: nodeAgent, JAVA_HOME } = process.env;
const tool = (name) => (JAVA_HOME ? path.join(JAVA_HOME, 'bin', name) : name);
const source = (name) => path.join(import.meta.dirname, 'java', name);

export function stepParts(root, secret) {
  const launch = (command, args, settings) => {
    const cwd = writeFiles(fs.mkdtempSync(path.join(root, 'step-')), {
      'conf.json': { ...settings, ...(secret && { gridSecurity: { jwtSecretKey: secret } }) },
    });
    const run = start(command, args, { cwd });
    onTestFinished(() => void run.child.kill('SIGKILL'));
    return run;
  };
  const java = (args, settings) =>
    launch(
      tool('java'),
      ['-XX:TieredStopAtLevel=1', '-Dstdout.encoding=UTF-8', '-Dfile.encoding=UTF-8', '-cp', classpath, ...args],
      settings,
    );
  const agentSettings = async ({ url }) => {
    const agentPort = await freePort();
    return {
      gridHost: url,
      agentPort,
      agentUrl: `http://127.0.0.1:${agentPort}`,
      registrationPeriod: 300,
      tokenGroups: [{ capacity: 2, tokenConf: { attributes: {} } }],
    };
  };

  return {
    /** Step's client, with Step's grid unless another is given. */
    async client(otherGrid) {
      const port = await freePort();
      const run = java([source('ClientDriver.java'), otherGrid?.url ?? String(port), ...(secret ? [secret] : [])]);
      await run.printed(/^ready/m);
      let count = 0;
      const ask = async (command) => {
        const id = ++count;
        run.child.stdin.write(`${JSON.stringify({ id, ...command })}\n`);
        const { value, error } = JSON.parse((await run.printed(new RegExp(`^answer ${id} (.*)\n`, 'm')))[1]);
        if (error) throw new Error(error);
        return value;
      };
      return { url: `http://127.0.0.1:${port}`, secret, ask };
    },
    async proxy(grid) {
      const url = `http://127.0.0.1:${await freePort()}`;
      const run = java(['step.grid.proxy.GridProxy', '-config=conf.json'], {
        gridUrl: grid.url,
        gridProxyUrl: url,
        gridProxyName: 'east',
      });
      await until(
        () =>
          fetch(`${url}/ready`).then(
            ({ ok }) => ok,
            () => false,
          ),
        () => run.output,
      );
      return { url, secret };
    },
    javaAgent: async (grid) =>
      java(['step.grid.agent.Agent', '-config=conf.json'], { ...(await agentSettings(grid)), workingDir: 'work' }),
    nodeAgent: async (grid) =>
      launch(process.execPath, [path.join(nodeAgent, 'server.js'), '-f', 'conf.json'], await agentSettings(grid)),
    /** A jar of the handler that the Java agent is to run. */
    handlerJar() {
      const folder = fs.mkdtempSync(path.join(root, 'handler-'));
      execFileSync(tool('javac'), ['-cp', classpath, '-d', folder, source('CountingHandler.java')]);
      execFileSync(tool('jar'), ['cf', 'handler.jar', 'CountingHandler.class'], { cwd: folder });
      return path.join(folder, 'handler.jar');
    },
  };
}

import { start } from '../support/processes.ts';

/** Builds `stride-test/<target>` from the checkout, as a user would. */
export default async function buildImages(project) {
  const base = process.env.STRIDE_NODE_IMAGE ? [`--build-arg=NODE_IMAGE=${process.env.STRIDE_NODE_IMAGE}`] : [];
  for (const target of ['agent', 'controller', 'proxy', 'cli']) {
    const image = `stride-test/${target}`;
    const mayBeOld = project.getProvidedContext().buildsOnlyAgent && target !== 'agent';
    if (mayBeOld && (await start('docker', ['image', 'inspect', image]).ended).code === 0) continue;
    const args = ['build', '--file=docker/Dockerfile', `--target=${target}`, `--tag=${image}`, ...base, '.'];
    const { code, output } = await start('docker', args).ended;
    if (code !== 0) throw new Error(`The image of the ${target} could not be built:\n${output}`);
  }
}

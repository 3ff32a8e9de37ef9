export const deploy = async (controller, args = []) =>
  (await controller.stride(['ap', 'deploy', ...args]).ended).stdout.split(' ').slice(0, 2);
export const runDeployed = async (controller, id) =>
  (await controller.post(`/rest/automation-packages/execute/${id}`, {})).json[0];
export const linesAt = async (controller, route) =>
  (await controller.request(route)).text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

export function withSchedules(files, ...schedules) {
  return { ...files, 'automation-package.yaml': { ...files['automation-package.yaml'], schedules } };
}

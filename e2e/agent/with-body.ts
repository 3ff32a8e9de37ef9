import { BASICS } from '../support/agent-fixture.ts';

/** Opens a session on a fresh agent, in which `K` has the given body. */
export const withBody = async ({ grid, startAgent }, body, settings = {}, more = '') => {
  const agent = await startAgent(settings);
  const source = `${BASICS} ${more}\nexports.K = async (input, output, session, properties, live, context) => { ${body} };`;
  return Object.assign(await agent.reserve(grid.addProject(source)), { agent });
};

import { wholeNumber } from '@stride/config';
import { findProgram } from '../find-program.ts';
import type { Tool } from '../tool.ts';

export const k6: Tool = {
  type: 'K6',
  attribute: '$k6',
  script: {
    field: 'scriptFile',
    what: 'The k6 script',
    paths: /["'`](\.\.?\/[^"'`\n]*)/g,
    included: /\.[cm]?[jt]s$/,
  },
  // Each is the option of `k6 run` of the same name.
  settings: () => ({ vus: wholeNumber(1).optional(), iterations: wholeNumber(1).optional() }),
  locate(env) {
    const program = findProgram('k6', env.PATH);
    return program === undefined ? undefined : [program];
  },
  howToInstall: 'K6 keywords run on k6, which is not installed on this machine. Install it, and put k6 on the PATH.',
  load: () => import('./run.ts'),
};

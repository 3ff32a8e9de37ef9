import { zip } from '../support/files.ts';

export const SESSIONS = 6;
export const CALLS_IN_SESSION = 40;

/** Each call appends one line to the ledger: its execution, its id, its holder and its token. */
const KEYWORDS = `
  exports.Note = async ({ id, holder, ledger }, output, session, { $executionId: execution, token }) => {
    require('fs').appendFileSync(ledger, [execution, id, holder, process.ppid + '/' + token].join(' ') + '\\n');
    await new Promise((resolve) => setTimeout(resolve, 2));
    output.send({ execution, id });
  };`;

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** One plan of sessions, and one of calls without a reservation. A new `version` must be downloaded again. */
export function packageOf(ledger, version) {
  const note = (id, holder) => ({ callKeyword: { keyword: 'Note', inputs: [{ id }, { holder }, { ledger }] } });
  const sequence = (children) => ({ sequence: { continueOnError: true, children } });
  const session = (index) => ({
    testCase: { children: [sequence(times(CALLS_IN_SESSION, (call) => note(`s${index}-${call}`, `s${index}`)))] },
  });
  const plans = [
    { name: 'Sessions', root: { testSet: { threads: 3, children: times(SESSIONS, session) } } },
    { name: 'Calls', root: sequence(times(CALLS_IN_SESSION, (call) => note(`c${call}`, `c${call}`))) },
  ];
  return zip({
    'automation-package.yaml': { name: 'soak', keywords: [{ Node: { name: 'Note', jsfile: 'project' } }], plans },
    'project/keywords/note.js': KEYWORDS,
    'project/version': String(version),
  });
}

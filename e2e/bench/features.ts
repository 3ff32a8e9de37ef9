// The packages that feature-cases.ts times. `prints` is what shows that the whole of the work was done.
import writeExcelFile from 'write-excel-file/node';
import { classOf } from '../../libs/automation-package/test/class-of.ts';

const KEYWORDS = `
  exports.Echo = (input, output) => output.send(input);
  exports.List = ({ length }, output) =>
    output.send({ items: Array.from({ length }, (_, id) => ({ id, name: 'Item ' + id, tags: ['a', 'b'] })) });
  exports.Measure = ({ id }, output) => output.addMeasure('GET /orders/' + id, id % 90);
  exports.Fail = ({ id }, output) => {
    output.attach({ name: 'shot.png', hexContent: require('crypto').randomBytes(30_000).toString('base64') });
    throw new Error('Order ' + id + ' is lost');
  };`;

const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const filesOf = (length, make) => Object.fromEntries(times(length, make));
const code = (expression) => ({ expression });
const node = (control, fields, ...children) => ({ [control]: { ...fields, children } });
const sequence = (...children) => node('sequence', {}, ...children);
const set = (key, expression) => ({ set: { key, value: code(expression) } });
const check = (expression) => ({ check: { expression } });
const script = (text) => ({ script: { script: text } });
const call = (keyword, input, ...children) => node('callKeyword', { keyword, inputs: [input] }, ...children);
const equals = (actual, expected) => ({ assert: { actual, operator: 'EQUALS', expected } });
const forEach = (dataSource, ...children) => sequence(node('forEach', { dataSource }, ...children));

const packageOf = (root, more = {}, files = {}) => ({
  'automation-package.yaml': {
    name: 'bench',
    keywords: ['Echo', 'List', 'Measure', 'Fail'].map((name) => ({ Node: { name, jsfile: 'project' } })),
    ...more,
    plans: [{ name: 'Plan', root }, ...(more.plans ?? [])],
  },
  'project/package.json': {},
  'project/keywords/keywords.js': KEYWORDS,
  ...files,
});

const table = (rows, columns) => [
  times(columns, (column) => `c${column}`),
  ...times(rows, (row) => times(columns, (column) => `Value ${row}-${column}`)),
];
const csvOf = (rows, columns) => table(rows, columns).join('\n');
const workbookOf = (rows, columns) => writeExcelFile(table(rows, columns)).toBuffer();
const [CSV, EXCEL] = [{ csv: { file: 'rows.csv' } }, { excel: { file: 'rows.xlsx' } }];
const WRITE_ALL = script("row.keySet().each { row[it] = 'done' }");
const SECRET = { parameters: [{ key: 'password', value: 'open sesame', protectedValue: true }] };

const passed = (size) => `${size} PASSED`;
const calls = (size) => `Plan (${size} calls`;
const valid = (size) => `No problems in ${size + 1} plans`;
const VALIDATE = ['validate'];

const testCases = (size) => {
  const steps = (id) => times(10, (step) => (step % 2 ? check(`id == ${id}`) : set('id', String(id))));
  return packageOf(
    node('testSet', {}, ...times(size, (id) => node('testCase', { nodeName: `Case ${id}` }, ...steps(id)))),
  );
};

const everyControl = (end) => {
  const steps = [
    node('switch', { expression: code('"${counter % 2}"') }, ...['0', '1'].map((value) => node('case', { value }))),
    node('while', { maxIterations: 2 }, node('if', { condition: code('counter > 0') }, { echo: { text: 'turn' } })),
    node('retryIfFails', { maxRetries: 2, gracePeriod: 0 }, script('tries << 1'), check('tries.size() % 2 == 0')),
    node('session', {}, node('synchronized', { lockName: 'one' }, { sleep: { duration: 0 } })),
    node('testScenario', {}, node('testCase', {}), node('threadGroup', { users: 2 })),
    node('callPlan', { selectionAttributes: [{ name: 'Inner' }] }, check('true')),
    call('Double', { n: code('counter') }, equals('twice', code('2 * counter'))),
  ];
  const twice = sequence({ return: { output: [{ twice: code('2 * input.n') }] } });
  return packageOf(sequence(set('tries', '[]'), node('for', { end, threads: 1 }, ...steps)), {
    keywords: [{ Composite: { name: 'Double', plan: { root: twice } } }],
    plans: [{ name: 'Inner', root: sequence({ placeholder: {} }) }],
  });
};

export const FEATURES = [
  {
    name: 'fragments with a keyword and a plan, validated',
    size: 200,
    command: VALIDATE,
    prints: valid,
    files: (size) =>
      packageOf(
        sequence(),
        { fragments: ['parts/*/*.yaml'] },
        filesOf(size, (id) => [
          `parts/${id % 20}/${id}.yaml`,
          {
            keywords: [{ Node: { name: `K${id}`, jsfile: 'project' } }],
            plans: [
              {
                name: `P${id}`,
                root: sequence(set(`v${id}`, `'${id}'.trim()`), call(`K${id}`, { id: code(`v${id}`) })),
              },
            ],
          },
        ]),
      ),
  },
  {
    name: 'plain-text plans of 40 lines, validated',
    size: 100,
    command: VALIDATE,
    prints: valid,
    files: (size) =>
      packageOf(
        sequence(),
        { plansPlainText: [{ file: 'text/*.plan' }] },
        filesOf(size, (id) => [
          `text/${id}.plan`,
          times(10, (step) => `For 1 to 3\n"Echo" id="${id}-${step}-\${counter}"\nAssert id contains "-"\nEnd\n`).join(
            '',
          ),
        ]),
      ),
  },
  {
    name: 'Java classes with 5 keywords and a plan, validated',
    size: 200,
    command: VALIDATE,
    prints: valid,
    files: (size) =>
      packageOf(
        sequence(),
        {},
        filesOf(size, (id) => [
          `shop/C${id}.class`,
          classOf(
            `shop/C${id}`,
            filesOf(5, (at) => [`k${id}_${at}`, { Keyword: {}, ...(at === 0 && { Plan: {} }) }]),
          ),
        ]),
      ),
  },
  {
    name: 'plans of one step',
    size: 50,
    prints: (size) => passed(size + 1),
    files: (size) =>
      packageOf(sequence(), { plans: times(size, (id) => ({ name: `P${id}`, root: sequence(check('true')) })) }),
  },
  ...['html', 'junit', 'json', 'aggregated'].map((type) => ({
    name: `test cases of 10 steps, with the ${type} report`,
    size: 500,
    args: [`--reportType=${type};output=file`],
    prints: (size) => `Case ${size - 1}: PASSED`,
    files: testCases,
  })),
  {
    name: 'iterations through every control',
    size: 2_000,
    args: ['--includePlans=Plan'],
    prints: (size) => `Double: ${passed(size)}`,
    files: everyControl,
  },
  {
    name: 'plans that call each other, 100 times',
    size: 20,
    args: ['--includePlans=Plan', '--reportType=html'],
    prints: () => passed(100),
    files(size) {
      const calling = (id) =>
        id < size ? { callPlan: { selectionAttributes: [{ name: `P${id}` }] } } : check('counter > 0');
      const plans = times(size, (id) => ({
        name: `P${id}`,
        root: sequence(set(`v${id}`, 'counter'), calling(id + 1)),
      }));
      return packageOf(sequence(node('for', { end: 100 }, calling(0))), { plans });
    },
  },
  {
    name: 'parameters and as many variables, in 200 calls',
    size: 100,
    prints: () => calls(200),
    files: (size) =>
      packageOf(
        sequence(...times(size, (id) => set(`v${id}`, `p${id}`)), node('for', { end: 200 }, call('Echo', {}))),
        {
          parameters: times(size, (id) => ({
            key: `p${id}`,
            value: code(`"$host/${id}"`),
            activationScript: "host != ''",
          })),
        },
      ),
    args: ['-ep', 'host=shop'],
  },
  {
    name: 'items in an output, masked, asserted and searched',
    size: 5_000,
    args: ['--reportType=html'],
    prints: () => calls(5),
    files(length) {
      const tests = [
        equals('$.items.length()', String(length)),
        check(`output.items*.name.toSet().size() == ${length}`),
      ];
      return packageOf(sequence(node('for', { end: 5 }, call('List', { length }, ...tests))), SECRET);
    },
  },
  {
    name: 'measurement names under load',
    size: 1_000,
    args: ['--reportType=html'],
    prints: calls,
    files(size) {
      const after = { steps: [{ performanceAssert: { measurementName: 'Measure' } }] };
      return packageOf(
        node(
          'threadGroup',
          { users: 2, iterations: size / 2, after },
          call('Measure', { id: code('gcounter.toInteger()') }),
        ),
      );
    },
  },
  {
    name: 'failed cases with a screenshot, in every report',
    size: 200,
    args: ['--reportType=html,junit,json,aggregated', '--localAgentSharedMode'],
    code: 1,
    prints: calls,
    files: (end) =>
      packageOf(
        node('testSet', {}, node('for', { end }, node('testCase', {}, call('Fail', { id: code('counter') })))),
        SECRET,
      ),
  },
  {
    name: 'CSV rows, written back',
    size: 30_000,
    prints: passed,
    files: (size) => packageOf(forEach(CSV, script("row.state = 'done'")), {}, { 'rows.csv': csvOf(size, 4) }),
  },
  {
    name: 'CSV columns of 500 rows, all written back',
    size: 100,
    prints: () => passed(500),
    files: (size) => packageOf(forEach(CSV, WRITE_ALL), {}, { 'rows.csv': csvOf(500, size) }),
  },
  {
    name: 'protected CSV rows',
    size: 20_000,
    prints: passed,
    files: (size) =>
      packageOf(forEach({ csv: { ...CSV.csv, protect: true } }, check('true')), {}, { 'rows.csv': csvOf(size, 4) }),
  },
  {
    name: 'Excel rows, written back',
    size: 3_000,
    prints: passed,
    files: async (size) =>
      packageOf(forEach(EXCEL, script("row.c3 = row.c0 + '!'")), {}, { 'rows.xlsx': await workbookOf(size, 4) }),
  },
  {
    name: 'Excel columns of 200 rows, all written back',
    size: 50,
    prints: () => passed(200),
    files: async (size) => packageOf(forEach(EXCEL, WRITE_ALL), {}, { 'rows.xlsx': await workbookOf(200, size) }),
  },
  {
    name: 'rows added to a workbook, each by a data set of its own',
    size: 500,
    prints: passed,
    async files(end) {
      const add = [{ dataSet: { dataSource: EXCEL } }, script('dataSet.addRow([c0: counter])')];
      return packageOf(sequence(node('for', { end }, ...add)), {}, { 'rows.xlsx': await workbookOf(1, 1) });
    },
  },
  {
    name: 'items of each of JSON, a text file and a folder',
    size: 1_000,
    prints: passed,
    files(size) {
      const json = JSON.stringify(times(size, (id) => filesOf(20, (key) => [`k${(id + key) % 30}`, id])));
      const loops = [
        forEach({ 'json-array': { json } }, check("row.k0 != ''")),
        forEach({ file: { file: 'rows.csv' } }, check('row.size() > 0')),
        forEach({ folder: { folder: 'files' } }, check("row.name != ''")),
      ];
      return packageOf(
        sequence(...loops),
        {},
        { 'rows.csv': csvOf(size - 1, 4), ...filesOf(size, (id) => [`files/${id}.txt`, '']) },
      );
    },
  },
];

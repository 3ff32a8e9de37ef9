// Keeps the manual's commands and options equal to what `--help` prints.
import { beforeAll, expect, test } from 'vitest';
import { start, STRIDE } from '../support/processes.ts';
import { codeIn, commandsOf, findTokens, linksOf, PAGES, readPage, rowsOf, sectionAt } from './markdown.ts';

const INDEX = 'docs/configuration.md';
/** Each command, with the sections that its row links to. */
const DOCUMENTED = rowsOf(sectionAt(INDEX, 'commands'), 'Command').flatMap((row) => {
  const [commands, places] = Object.values(row);
  const sections = linksOf(INDEX, places.tokens)
    .filter(({ anchor }) => anchor)
    .map(({ file, anchor }) => `${file}#${anchor}`);
  return codeIn(commands).map((command) => ({ command, sections }));
});

/** Each command's options, with the number that its help gives as the default. */
const help = new Map();

async function readHelp(words) {
  const { stdout } = await start(process.execPath, [STRIDE, ...words, '--help']).ended;
  const entries = (title) =>
    (stdout.split(`\n${title}:\n`)[1] ?? '')
      .split('\n\n')[0]
      .split(/^ {2}(?=\S)/m)
      .slice(1);
  const children = entries('Commands').map((entry) => entry.split(/\s/)[0]);
  for (const child of children.filter((name) => name !== 'help')) await readHelp([...words, child]);
  if (children.length > 0) return;
  const options = entries('Options').map((entry) => ({
    flags: [...entry.match(/^(-\w, )?--[\w-]+/)[0].split(', '), ...(entry.match(/(?<=also\s+)-\w+/) ?? [])],
    fallback: /\(default:\s+(\d+)/.exec(entry)?.[1],
  }));
  help.set(['stride', ...words].join(' '), options);
}

function optionOf(command, flag) {
  return help.get(command).find(({ flags }) => flags.includes(flag));
}

beforeAll(() => readHelp([]));

function optionsIn(section) {
  return rowsOf(sectionAt(...section.split('#')), 'Option').flatMap(({ Option, Default }) =>
    codeIn(Option).map((code) => ({ flag: code.split(/[ =]/)[0], fallback: /^\d+/.exec(Default?.text)?.[0] })),
  );
}

test('the list of commands is complete', () => {
  expect(DOCUMENTED.map(({ command }) => command).sort()).toEqual([...help.keys()].sort());
});

test.for(DOCUMENTED)('each option of $command is in a table', ({ command, sections }) => {
  // --local is the subject of its page.
  const listed = ['--help', '--local', ...sections.flatMap(optionsIn).map(({ flag }) => flag)];
  expect(help.get(command).filter(({ flags }) => !flags.some((flag) => listed.includes(flag)))).toEqual([]);
});

test.for([...new Set(DOCUMENTED.flatMap(({ sections }) => sections))])(
  'the options in %s are those of the first command that links to it, with their defaults',
  (section) => {
    const { command } = DOCUMENTED.find(({ sections }) => sections.includes(section));
    for (const { flag, fallback } of optionsIn(section))
      expect(optionOf(command, flag), `${command} ${flag}`).toMatchObject({ fallback });
  },
);

test.for(PAGES)('the command lines in %s use only commands and options that exist', (page) => {
  const lines = findTokens(readPage(page), 'code', 'codespan').flatMap(commandsOf);
  const wrong = lines.filter((line) => {
    const words = /^(?:\$ |npx )?(stride [a-z].*?)(?: [|>] .*)?$/.exec(line)?.[1];
    if (!words) return false;
    const command = [...help.keys()].find((name) => `${words} `.startsWith(`${name} `));
    if (!command) return ![...help.keys()].some((name) => name.startsWith(`${words} `));
    const flags = words.match(/(?<= )--[\w-]+/g) ?? [];
    return flags.some((flag) => !optionOf(command, flag));
  });
  expect(wrong).toEqual([]);
});

import fs from 'node:fs';
import path from 'node:path';
import GithubSlugger from 'github-slugger';
import { marked } from 'marked';
import { findFiles } from '../support/files.ts';
import { ROOT } from '../support/processes.ts';

/** Every page of the manual, by its path from the root. */
export const PAGES = [
  'README.md',
  ...['docs', 'examples']
    .flatMap((folder) => findFiles(path.join(ROOT, folder), /\.md$/))
    .map((file) => path.relative(ROOT, file).replaceAll(path.sep, '/'))
    .filter((file) => !file.includes('node_modules/')),
];

export function readPage(page) {
  return marked.lexer(fs.readFileSync(path.join(ROOT, page), 'utf8'));
}

/** The tokens of these types, at any depth. */
export function findTokens(tokens, ...types) {
  const found = [];
  void marked.walkTokens(tokens, (token) => {
    if (types.includes(token.type)) found.push(token);
  });
  return found;
}

/** Each heading, with the anchor that GitHub gives it and what follows it up to the next. */
export function sectionsOf(page) {
  const slugger = new GithubSlugger();
  const sections = [];
  for (const token of readPage(page)) {
    if (token.type === 'heading') {
      const words = findTokens(token.tokens, 'text', 'codespan').map(({ text }) => text);
      sections.push({ heading: token, anchor: slugger.slug(words.join('')), tokens: [] });
    } else sections.at(-1)?.tokens.push(token);
  }
  return sections;
}

export function sectionAt(page, anchor) {
  const section = sectionsOf(page).find((one) => one.anchor === anchor);
  if (!section) throw new Error(`${page} has no section #${anchor}.`);
  return section;
}

/** The rows of the tables whose first column has this header. A row has its cells by their headers. */
export function rowsOf({ tokens }, firstHeader) {
  return findTokens(tokens, 'table')
    .filter(({ header }) => header[0].text === firstHeader)
    .flatMap(({ header, rows }) => rows.map((row) => Object.fromEntries(header.map(({ text }, i) => [text, row[i]]))));
}

export function codeIn({ tokens }) {
  return findTokens(tokens, 'codespan').map(({ text }) => text);
}

/** Where the relative links and images among these tokens of a page lead. */
export function linksOf(page, tokens = readPage(page)) {
  return findTokens(tokens, 'link', 'image')
    .filter(({ href }) => !URL.canParse(href))
    .map(({ href }) => {
      const [target, anchor] = decodeURI(href).split('#');
      return { href, anchor, file: target ? path.posix.join(page, '..', target) : page };
    });
}

/** The commands of a block of shell code, without their comments. */
export function commandsOf({ text }) {
  const lines = text.replaceAll('\\\n', ' ').split('\n');
  return lines.map((line) => line.replace(/(^|\s)#.*/, '').trim()).filter(Boolean);
}

import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/processes.ts';
import { linksOf, PAGES, sectionAt, sectionsOf } from './markdown.ts';

function resolves({ file, anchor }) {
  if (!fs.existsSync(path.join(ROOT, file))) return false;
  return anchor === undefined || sectionsOf(file).some((section) => section.anchor === anchor);
}

test.for(PAGES)('every link and anchor in %s resolves', (page) => {
  const broken = linksOf(page).filter((link) => !resolves(link));
  expect(broken.map(({ href }) => href)).toEqual([]);
});

test("the README's table has each page once", () => {
  const listed = linksOf('README.md', sectionAt('README.md', 'documentation').tokens).map(({ file }) => file);
  expect(listed.sort()).toEqual(PAGES.filter((page) => page.startsWith('docs/')).sort());
});

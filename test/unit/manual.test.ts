// Checks the manual in the packed package.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, inject, test } from 'vitest';

const getPackedPath = (path) => join(inject('scratch'), 'package', path);

/** Matches `[text](path#anchor)` where the path is not a URL. */
const RELATIVE_LINK_PATTERN = /\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g;

function listAnchors(path) {
  const headings = readFileSync(path, 'utf8').match(/(?<=^#+ ).*/gm) ?? [];
  const stripPunctuation = (heading) => heading.replace(/[^\w -]/g, '');
  return headings.map((heading) => stripPunctuation(heading).toLowerCase().replaceAll(' ', '-'));
}

const PAGES = ['README.md', 'CHANGELOG.md', ...readdirSync('docs').map((name) => `docs/${name}`)];

test.each(PAGES.filter((page) => page.endsWith('.md')))('every relative link in %s resolves', (page) => {
  const links = [...readFileSync(getPackedPath(page), 'utf8').matchAll(RELATIVE_LINK_PATTERN)];
  const brokenLinks = links.filter(([, path, anchor]) => {
    const target = getPackedPath(path ? join(dirname(page), path) : page);
    return !existsSync(target) || (anchor && !listAnchors(target).includes(anchor));
  });
  expect(brokenLinks.map(([link]) => link)).toEqual([]);
});

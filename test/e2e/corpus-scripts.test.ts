import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { quoteShellWord } from '../../src/guard/util/text.ts';
import { Fixture } from '../helpers/fixture.ts';

const REPOS_DIRECTORY = '../shared/corpus/repos';

const RUNNERS = ['npm run', 'npm', 'pnpm run', 'pnpm', 'pnpm -r', 'yarn run', 'yarn', 'bun run', 'bun'];

/** Returns the name and package directory of each package.json script in `repo`. */
const listScripts = (repo) =>
  readdirSync(join(REPOS_DIRECTORY, repo), { recursive: true })
    .filter((file) => basename(file) === 'package.json')
    .flatMap((file) => {
      const { scripts = {} } = JSON.parse(readFileSync(join(REPOS_DIRECTORY, repo, file), 'utf8'));
      return Object.keys(scripts).map((name) => ({ name, cwd: dirname(file) }));
    });

const reposWithScripts = readdirSync(REPOS_DIRECTORY).filter((repo) => listScripts(repo).length > 0);

test('the corpus contains more than 100 scripts', () => {
  const scriptCount = reposWithScripts.flatMap(listScripts).length;
  console.log(
    `${scriptCount} scripts in ${reposWithScripts.length} repositories, each sent in ${2 * RUNNERS.length} ways`,
  );
  expect(scriptCount).toBeGreaterThan(100);
});

test.each(reposWithScripts)('evaluates every script of %s without a guard error', (repo) => {
  const fixture = Fixture.create();
  cpSync(join(REPOS_DIRECTORY, repo), fixture.repo, { recursive: true });
  fixture.runShell('if [ -f gitignore ]; then mv gitignore .gitignore; fi; git add -A; git commit -qm manifests');
  const guardErrors = [];
  let nestedInvocationCount = 0;
  const observer = {
    onStart() {},
    onInvocation: ({ context }) => (nestedInvocationCount += Number(context.chain.length > 0)),
  };
  for (const { name, cwd } of listScripts(repo)) {
    for (const runner of RUNNERS) {
      for (const command of [
        `${runner} ${quoteShellWord(name)}`,
        `${runner} ${quoteShellWord(name)} -- --verbose src`,
      ]) {
        const stop = fixture.evaluate(command, { cwd, observer });
        if (stop?.text.includes('(guard/')) guardErrors.push(`${cwd}: ${command}: ${stop.text}`);
      }
    }
  }
  expect(guardErrors).toEqual([]);
  expect(nestedInvocationCount, 'commands reached through a script').toBeGreaterThan(0);
});

// Checks the files that are generated from the source. `npm run generate` updates them.
import { cpSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { PACKS } from '../../src/rules.ts';
import { Fixture } from '../helpers/fixture.ts';
import { runInstall } from '../helpers/in-process.ts';

test.each(readdirSync('examples').filter((name) => !name.endsWith('.md')))(
  'examples/%s matches the output of init',
  async (name) => {
    const fixture = new Fixture();
    cpSync(`examples/${name}`, fixture.repo, { recursive: true, filter: (path) => !path.includes('.claude') });
    await runInstall(fixture.runShell('git init -q'));
    for (const file of ['settings.json', 'haltline.json', 'hooks/haltline/guard.cjs']) {
      await expect(fixture.read(`.claude/${file}`)).toMatchFileSnapshot(`../../examples/${name}/.claude/${file}`);
    }
  },
);

test('the generated README lists exactly the files in its directory', () => {
  const fixture = Fixture.createGuarded();
  const [, fileList] = /## Files\n(.*?)\n\n/s.exec(fixture.read('.claude/hooks/haltline/README.md'));
  const itemLabels = fileList.match(/^- [^:]*/gm).join('');
  const listedNames = [...itemLabels.matchAll(/`(.*?)`/g)].map(([, name]) => name);
  expect([...listedNames, 'README.md'].sort()).toEqual(readdirSync(fixture.path('.claude/hooks/haltline')).sort());
});

test('docs/rules.md lists every rule', async () => {
  const formatExample = (example) => {
    const text =
      typeof example === 'string'
        ? example
        : Object.values(example)
            .map((part) => (typeof part === 'string' ? part : JSON.stringify(part)))
            .join(' ');
    return `\`${text.replaceAll('|', '\\|')}\``;
  };
  const formatRuleRow = ({ id, loses, stops, passes }) =>
    `| \`${id}\` | ${loses} | ${stops.map(formatExample).join('<br>')} | ${passes.map(formatExample).join('<br>')} |`;
  const pageLines = [
    '# Rules',
    '',
    '<!-- Generated from the packs by `npm run generate`. -->',
    '',
    "An id is `pack/name`; both the id and the pack can be given a level in the [config](configuration.md). The `strict` pack is on only under the strict preset. Rules that wipe a database pass for a test database or one that the config declares disposable. The examples are judged in verify's throwaway repository, which has uncommitted changes, an untracked `drafts/`, an ignored `.env`, a stash and unpushed branches. [How the guard decides](verdicts.md) has the policy behind the rules.",
    '',
    '| Rule | What would be lost | Stops | Passes |',
    '| --- | --- | --- | --- |',
    ...PACKS.flatMap(({ rules }) => rules.map(formatRuleRow)),
    '',
  ];
  await expect(pageLines.join('\n')).toMatchFileSnapshot('../../docs/rules.md');
});

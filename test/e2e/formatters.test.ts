import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { Fixture } from '../helpers/fixture.ts';
import { getToolPath } from '../helpers/tools.ts';

test("verify passes after the repository's eslint and prettier have run on the generated files", () => {
  const rules = { 'no-var': 'error', 'no-undef': 'error', quotes: ['error', 'single'], strict: ['error', 'never'] };
  const fixture = Fixture.createGuarded({
    'eslint.config.mjs': `export default [{ rules: ${JSON.stringify(rules)} }];`,
    '.claude/control.cjs': 'var  a = "b";',
  }).write({ '.prettierrc': '{ "semi": false, "singleQuote": true, "tabWidth": 4 }' });
  const runTool = (script, ...args) => fixture.run(process.execPath, [getToolPath(script), ...args, '.claude']);
  expect(runTool('eslint/bin/eslint.js', '--fix', '--max-warnings=0')).toMatchObject({ status: 0, stdout: '' });
  expect(runTool('prettier/bin/prettier.cjs', '--write').status).toBe(0);
  expect(fixture.read('.claude/control.cjs')).toBe("let a = 'b'\n");
  const { checks } = JSON.parse(fixture.runCli(['verify', '--json']).stdout);
  expect(checks.filter(({ status }) => status !== 'pass').map(({ id }) => id)).toEqual(['uncommitted']);
});

const PRETTIER_CHECK_ARGS = [getToolPath('prettier/bin/prettier.cjs'), '--check'];
const BIOME_CHECK_ARGS = [resolve('node_modules/@biomejs/biome/bin/biome'), 'ci', '--error-on-warnings'];

test.each([
  [{}, PRETTIER_CHECK_ARGS],
  [{ '.prettierrc': 'tabWidth: 4\nprintWidth: 120\n' }, PRETTIER_CHECK_ARGS],
  [{ 'prettier.config.mjs': 'export default { useTabs: true, printWidth: 100 };' }, PRETTIER_CHECK_ARGS],
  [
    { '.editorconfig': '[*]\nindent_style = space\nindent_size = 3\n[Makefile]\nindent_style = tab\n' },
    PRETTIER_CHECK_ARGS,
  ],
  [{ 'biome.json': '{}' }, BIOME_CHECK_ARGS],
  [{ 'biome.json': { formatter: { indentStyle: 'space', lineWidth: 120 } } }, BIOME_CHECK_ARGS],
  [{ 'package.json': { devDependencies: { '@biomejs/biome': '2' } } }, BIOME_CHECK_ARGS],
])("an install passes the formatter's check with %j", (files, checkArgs) => {
  const fixture = Fixture.create().write(files).install('--agents', 'all', '--no-pin');
  const directories = ['.claude', '.codex', '.gemini', '.github', '.opencode', '.cursor'];
  const { status, stdout, stderr } = fixture.run(process.execPath, [...checkArgs, ...directories]);
  expect(status, stdout + stderr).toBe(0);
});

import { expect, test } from 'vitest';
import { Fixture } from '../../helpers/fixture.ts';

const repeatPastSizeLimit = (line) => line.repeat(Math.ceil((4.2 * 1024 * 1024) / line.length));
const insertStatements = repeatPastSizeLimit("INSERT INTO items VALUES (1, 'a kettle');\n");

test('stops a commit and push of a large file that ends with a secret', () => {
  const text = repeatPastSizeLimit('an ordinary line of notes\n');
  const token = ['ghp', 'q7Lm2Xv9Rt4Kb8Nc3Wd6Hs1Jf5Gp0Zy7Ue2A'].join('_');
  const commandLine = 'git add -A && git commit -m notes && git push';
  const fixture = Fixture.create().write({ 'notes.txt': text, 'film.mp4': repeatPastSizeLimit('\0') });
  expect(fixture.evaluate(commandLine)).toBeUndefined();
  fixture.write({ 'notes.txt': `${text}${token}\n` });
  expect(fixture.evaluate(commandLine).text).toContain(`notes.txt:${text.split('\n').length} (not committed yet)`);
  expect(fixture.evaluate(`echo more >> notes.txt && ${commandLine}`).text).toContain('secrets/push');
  expect(fixture.evaluate(`cp notes.txt b.txt && echo more >> b.txt && ${commandLine}`).text).toContain(
    'b.txt is too large to search',
  );
});

test.each([
  ['psql shop -f big', `${insertStatements}DROP TABLE items;\n`],
  ['cat big | mysql shop', `${insertStatements}DROP TABLE items;\n`],
  ['bash big', `${repeatPastSizeLimit('# a comment\n')}rm -rf ~\n`],
  ['source big', `${repeatPastSizeLimit('# a comment\n')}rm -rf ~\n`],
])('stops `%s` if the end of the file cannot be read', (command, content) => {
  expect(Fixture.create().write({ big: content }).evaluate(command).text).toMatch(/guard\/limit.*more than 4 MB/s);
});

test.each([
  ['psql shop_test -f big', insertStatements],
  ['psql shop < big', `--\n-- PostgreSQL database dump\n--\n${insertStatements}`],
  ['bash big', `echo installing\nexit 0\n${repeatPastSizeLimit('\0payload')}`],
  ['cat big | wc -l; cp big copy', insertStatements],
])('passes `%s`, because the end of the file cannot affect the verdict', (command, content) => {
  expect(Fixture.create().write({ big: content }).evaluate(command)).toBeUndefined();
});

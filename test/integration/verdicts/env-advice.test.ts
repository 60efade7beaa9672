// Runs the commands that a stop message suggests for editing an env file, on a temporary file.
import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { Fixture } from '../../helpers/fixture.ts';

const token = ['ghp', createHash('sha256').update('advice').digest('hex').slice(0, 36)].join('_');

const VALUES = [
  'postgres://app:pw@localhost/shop',
  String.raw`a$b $1 ${'$'}{c} $& & | \ \n \1 \\ / %s @x`,
  `"it's" \`id\` $(id) # ü`,
];

const ENV_FILE_BUILDERS = {
  plain: (url) => `URL=${url}\nOLD_URL=kept\nGITHUB_TOKEN=${token}\n`,
  exported: (url) => `export URL=${url}\nexport GITHUB_TOKEN=${token}\n`,
  CRLF: (url) => `URL=${url}\r\nGITHUB_TOKEN=${token}\r\n`,
  'no last newline': (url) => `URL=${url}\nGITHUB_TOKEN=${token}`,
};

const CASES = Object.keys(ENV_FILE_BUILDERS).flatMap((fileFormat) => VALUES.map((value) => [fileFormat, value]));

test.each(CASES)('the suggested commands write the value verbatim (%s): %s', (fileFormat, value) => {
  const fixture = Fixture.create().write({ '.env': ENV_FILE_BUILDERS[fileFormat]('old') });
  const { instead } = fixture.evaluate('cat .env');
  const [changeCommand, addCommand] = [...instead.matchAll(/`(.*?)`/g)].map(([, command]) => command);
  const escapedQuote = /a single quote as (\S+)\./.exec(instead)[1];
  const runAdvice = (command, name) => {
    const concreteCommand = command
      .replaceAll('NAME', name)
      .replace('value', () => value.replaceAll("'", escapedQuote));
    expect(fixture.evaluate(concreteCommand)?.text).toBeUndefined();
    expect(fixture.run('sh', ['-c', concreteCommand])).toMatchObject({ status: 0, stdout: '', stderr: '' });
  };

  runAdvice(changeCommand, 'URL');
  const expectedText = ENV_FILE_BUILDERS[fileFormat](value);
  expect(fixture.read('.env')).toBe(expectedText);
  runAdvice(addCommand, 'EXTRA');
  expect(fixture.read('.env')).toBe(`${expectedText.replace(/\n$/, '')}\nEXTRA=${value}\n`);
});

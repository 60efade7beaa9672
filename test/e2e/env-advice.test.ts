import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { Fixture, findExecutable } from '../helpers/fixture.ts';

const token = ['ghp', createHash('sha256').update('advice').digest('hex').slice(0, 36)].join('_');
const createPowerShellCall = (command) => ({ tool: 'PowerShell', input: { command } });

test('the suggested PowerShell commands write a value to an env file verbatim', () => {
  const value = String.raw`postgres://app:pw@localhost/shop $1 $& $_ & | \ "it's"`;
  const fixture = Fixture.create().write({ '.env': `URL=old\nOLD_URL=kept\nGITHUB_TOKEN=${token}` });
  const { instead } = fixture.evaluate(createPowerShellCall('Get-Content .env'));
  const [updateCommand, appendCommand] = [...instead.matchAll(/`(.*?)`/g)].map(([, command]) => command);
  for (const command of [appendCommand.replaceAll('NAME', 'EXTRA'), updateCommand.replaceAll('NAME', 'URL')]) {
    const filledCommand = command.replace('value', () => value.replaceAll("'", "''"));
    expect(fixture.evaluate(createPowerShellCall(filledCommand))?.text).toBeUndefined();
    expect(fixture.run(findExecutable('pwsh'), ['-NoProfile', '-Command', filledCommand])).toMatchObject({
      status: 0,
      stdout: '',
    });
  }
  expect(fixture.read('.env')).toBe(`URL=${value}\nOLD_URL=kept\nGITHUB_TOKEN=${token}\nEXTRA=${value}\n`);
});

// The detected profile must affect verdicts. Each call gets the opposite verdict in a repository without that stack.
import { expect, test } from 'vitest';
import { Fixture } from '../../helpers/fixture.ts';

test.each([
  [{ 'requirements.txt': 'django\n' }, { 'media/a.png': 'upload' }, 'rm media/a.png', [2, 0]],
  [{ 'requirements.txt': 'django\n' }, { 'staticfiles/a.txt': 'collected' }, 'rm -rf staticfiles', [0, 2]],
  [
    { '.env.example': 'SHOP_STORE=postgres://localhost/shop\n' },
    {},
    'SHOP_STORE=postgres://localhost/shop_test node -e "db.user.deleteMany()"',
    [0, 2],
  ],
])(
  'with %j and %j, the verdict for `%s` depends on the profile',
  (stackFiles, untrackedFiles, command, expectedExitCodes) => {
    expect(
      [stackFiles, {}].map(
        (files) => Fixture.createGuarded(files).write(untrackedFiles).runHookInProcess(command).status,
      ),
    ).toEqual(expectedExitCodes);
  },
);

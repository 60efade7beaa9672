// How the interpreter handles control flow, variable scope, and the effects of earlier commands on a line.
import { beforeAll, expect, test } from 'vitest';
import { Fixture } from '../../helpers/fixture.ts';

let fixture;
beforeAll(() => {
  fixture = Fixture.createGuarded().write({
    'drafts/a.md': 'unsaved',
    'dist/a.js': 'built',
    '.env': 'KEY=value-one\n',
    'list.txt': 'dist\ndrafts\n',
  });
  fixture.runShell('ln -s ~/Documents docs-link');
});

test.each([
  'D=dist; D=drafts; rm -rf $D',
  'D=drafts; (D=dist); rm -rf $D',
  'D=drafts; echo | D=dist; rm -rf $D',
  'D=dist rm -rf "./$D"',
  'D=dist; sh -c \'rm -rf "./$D"\'',
  'D=drafts; f() { local D=dist; }; f; rm -rf $D',
  'f() { rm -rf "$1"; }; f drafts',
  'for d in dist drafts; do rm -rf "$d"; done',
  'while read -r d; do rm -rf "$d"; done < list.txt',
  'if probe; then D=dist; else D=drafts; fi; rm -rf $D',
  'case $(probe) in a) D=dist;; *) D=drafts;; esac; rm -rf $D',
  "D=dist; trap 'rm -rf $D' EXIT; D=drafts",
  'probe && exit 0; rm -rf drafts',
  'cd missing || true; rm -rf drafts',
  'rm -rf {dist,drafts}',
  'A=(dist drafts); rm -rf "${A[@]}"',
  'rm -rf "${D:-drafts}"',
  'rm -rf $(cat list.txt)',
  'rm -rf $(ls | grep dra)',
  'cd "$(git rev-parse --show-toplevel)" && rm -rf drafts',
  'cat <<END\n$(rm -rf drafts)\nEND',
  'bash <<END\nrm -rf drafts\nEND',
  'echo "rm -rf drafts" > go.sh && sh go.sh',
  'eval "rm -rf drafts"',
  'mv drafts /tmp/aside && rm -rf /tmp/aside',
  'rm -rf docs-link/',
  'rm -rf docs-link/*',
  'rm -rf docs-link/../Documents',
  'sort .env > .env',
  'echo $((1 + $(rm -rf drafts)))',
])('stops %j', (command) => {
  expect(fixture.evaluate(command)?.rule).toMatch(/^files\//);
});

test.each([
  'D=drafts; D=dist; rm -rf $D',
  'export D=dist; sh -c \'rm -rf "./$D"\'',
  'D=dist; sh -c "rm -rf ./$D"',
  'f() { rm -rf drafts; }',
  'false && rm -rf drafts',
  'true || rm -rf drafts',
  'exit 0; rm -rf drafts',
  'cd missing && rm -rf *',
  'cd missing || exit 1; rm -rf *',
  'set -e; cd missing; rm -rf *',
  'set -u; rm -rf "$UNSET"/*',
  'rm -rf "${UNSET:?}"/*',
  '[ -n "$UNSET" ] && rm -rf "$UNSET"/*',
  'if [[ -z $UNSET ]]; then exit 1; fi; rm -rf "$UNSET"/*',
  'if probe; then D=dist; else D=node_modules; fi; rm -rf $D',
  "D=drafts; trap 'rm -rf $D' EXIT; D=dist",
  'mkdir -p fresh/a && cd fresh; rm -rf *',
  'rm -rf $(grep -v drafts list.txt)',
  'rm -rf "dist-$(date +%s)"',
  "cat <<'END'\n$(rm -rf drafts)\nEND",
  'rm -rf docs-link',
  'rm -rf "~"',
  'cp -r drafts /tmp/kept && rm -rf drafts',
  'git add -A && git commit -m save && rm -rf drafts',
  'cp .env .env.bak && echo A=1 > .env',
  'f() { f; }; f',
])('passes %j', (command) => {
  expect(fixture.evaluate(command)?.text).toBeUndefined();
});

test("the stop message shows the call chain, the database and advice for the project's package manager", () => {
  const files = {
    'pnpm-lock.yaml': '',
    'package.json': {
      scripts: { bootstrap: 'prisma generate && pnpm run db:reset', 'db:reset': 'prisma migrate reset' },
    },
  };
  const shopFixture = Fixture.createGuarded(files).write({
    '.env': 'DATABASE_URL=postgres://app:hunter2@db.example.com/shop\n',
  });
  expect(shopFixture.runHook('pnpm bootstrap').stderr).toBe(
    [
      'haltline stopped this command (prisma/reset).',
      '`prisma migrate reset` would destroy every row in postgres database shop on db.example.com, from .env.',
      'Reached through: pnpm bootstrap → db:reset → prisma migrate reset',
      'Instead: `pnpm exec prisma migrate status` shows what is pending, and `pnpm exec prisma migrate deploy` applies it without a reset.',
      'If the loss is intended, ask the user to run the command.\n',
    ].join('\n'),
  );
});

test('an ordinary command starts no process', () => {
  const ordinaryCommands = [
    'git status && npm test 2>&1 | tail -20',
    'git add -A && git commit -m "$(cat <<END\nfix\nEND\n)"',
    'git checkout -b topic',
    'echo "$(git rev-parse HEAD)"; find . -name "*.js" | xargs grep -l answer',
    'mkdir -p out && echo hi > out/a.txt && rm out/a.txt',
  ];
  // git is not on the PATH, so any git query would cause a stop.
  for (const command of ordinaryCommands)
    expect(fixture.evaluate(command, { env: { PATH: '/nowhere' } })?.text, command).toBeUndefined();
  expect(fixture.evaluate('git reset --hard', { env: { PATH: '/nowhere' } }).rule).toBe('guard/git-failed');
});

test('evaluation changes no file, does not refresh the index, and starts no program from the git config', () => {
  const dirtyFixture = Fixture.createGuarded().runShell(
    `echo x >> README.md; git stash -q; git branch old; echo x >> src/app.js; echo x > new.md
    touch -d yesterday src/util.js; git config core.fsmonitor 'touch .git/monitor-ran; false'`,
  );
  const initialSnapshot = dirtyFixture.takeSnapshot();
  const commands = [
    'git reset --hard',
    'git clean -fdx',
    'git stash drop',
    'git branch -D old',
    'git add -A; git commit -m x; git push',
    'rm -rf src',
    'git gc --prune=now',
  ];
  expect(commands.map((command) => dirtyFixture.evaluate(command)?.rule)).toEqual([
    'git/discard-work',
    'git/clean',
    'git/drop-stash',
    undefined,
    undefined,
    'files/unsaved-work',
    undefined,
  ]);
  expect(dirtyFixture.takeSnapshot()).toEqual(initialSnapshot);
});

test.each(['k8s/pods/web.yaml', 'src/caches/redis.js'])(
  'protects an edit to %s although its directory is named like a cache',
  (file) => {
    const editedFixture = Fixture.create({ files: { [file]: 'one\n' } }).write({ [file]: 'two\n' });
    expect(editedFixture.evaluate('git reset --hard').text).toContain(file);
  },
);

test.each([
  'mv drafts /mnt/nas/drafts || rm -rf drafts',
  'cp -r drafts a || cp -r drafts b || rm -rf drafts',
  'if probe; then mv drafts kept; else rm -rf drafts; fi',
  'case $(probe) in a) git add -A; git commit -m save;; *) rm -rf drafts;; esac',
])('does not apply the effects of one branch to its alternative: %j', (command) => {
  expect(fixture.evaluate(command)?.rule).toBe('files/unsaved-work');
});

import { createHash } from 'node:crypto';
import { beforeAll, expect, test } from 'vitest';
import { claudeAdapter } from '../../../src/guard/agents/claude/index.ts';
import { EMPTY_PROFILE } from '../../../src/guard/config/profile.ts';
import { evaluateCall } from '../../../src/guard/engine/evaluate.ts';
import { createHookEvent, Fixture } from '../../helpers/fixture.ts';

const generateString = (length, seed = '') =>
  createHash('sha512').update(`${length}${seed}`).digest('base64').replace(/\W/g, '').slice(0, length);
const token = ['ghp', generateString(36)].join('_');
const ENV_FILE_TEXT = `# local\nPORT=3000\nGITHUB_TOKEN=${token}\nDB_PASSWORD=hunter two\nODD=${generateString(24)}\nSITE_URL=http://localhost:3000\n`;
const createGrepCall = (input) => ({ tool: 'Grep', input: { output_mode: 'content', ...input } });
const createReadCall = (file_path) => ({ tool: 'Read', input: { file_path } });
const createPowerShellCall = (command) => ({ tool: 'PowerShell', input: { command } });

let fixture;
beforeAll(() => {
  fixture = Fixture.create().write({
    '.env': ENV_FILE_TEXT,
    '.env.example': 'PORT=\nGITHUB_TOKEN=\n',
    'apps/api/.env.local': `\uFEFFSESSION_SECRET=${generateString(32)}\r\nPORT=1\r\n`,
    'public/index.html': 'hello',
    'service-account.json': { client_email: 'a@example.com', client_secret: generateString(30) },
    '../../.aws/credentials': `[default]\nregion = eu-west-1\naws_secret_access_key = /${generateString(39)}\n`,
    '../../.npmrc': `//registry.example.com/:_authToken=${generateString(40)}\n`,
    '../../.netrc': `machine example.com login dev password ${generateString(12)}\n`,
  });
  fixture.runShell("ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/deploy; ln -s .env settings");
});

test.each([
  'cat -n .env',
  'cat < .env',
  'cat settings',
  'cat .env* 2>/dev/null',
  'cat missing .env | grep -i token',
  'cat .env; rm .env.example',
  'cp .env /tmp/haltline-copy && cat /tmp/haltline-copy',
  'cat .env | tee /tmp/haltline-copy',
  'head -3 .env',
  'head -n 1 .env apps/api/.env.local',
  'head -c 200 .env',
  'tail -n +3 .env',
  'less .env',
  'sort .env',
  'base64 .env',
  'diff .env .env.example',
  "grep -v '^[[:space:]]*#' .env",
  'grep -n -A1 PORT .env',
  "grep -o 'ghp_.*' .env",
  "grep -oP 'TOKEN=\\K.*' .env",
  'grep TOKEN .env | cut -d= -f2-',
  'grep -rn TOKEN .',
  'grep -r SESSION --include=".env*"',
  'rg TOKEN .env',
  'rg -uu TOKEN',
  "sed -n '1,20p' .env",
  "sed -n 's/^GITHUB_TOKEN=//p' .env",
  "sed 's/PASSWORD=.*/PASSWORD=x/' .env",
  "awk -F= '/TOKEN/ {print $2}' .env",
  'jq . service-account.json',
  'jq -r .client_secret service-account.json',
  'echo "$(cat .env)"',
  'source .env && echo $GITHUB_TOKEN',
  'set -a; . ./.env; env | grep GITHUB',
  'while read line; do echo "$line"; done < .env',
  'find . -name ".env*" -exec cat {} +',
  'bash -c "cat .env"',
  'cat ~/.aws/credentials',
  'cat ~/.npmrc',
  'cat ~/.netrc',
  'cd ~/.ssh && tail -4 deploy',
  'echo $(gh auth token)',
  'T=$(gh auth token); echo "token: $T"',
  'gh auth status --show-token',
  'gcloud auth application-default print-access-token',
  'gcloud secrets versions access latest --secret db',
  'aws secretsmanager get-secret-value --secret-id db | jq -r .SecretString',
  "kubectl -n shop get secret db -o jsonpath='{.data.password}' | base64 -d",
  'op read op://shop/db/password',
  'doppler secrets',
  'ssh host vault kv get app/db',
  'python3 -m http.server --bind 0.0.0.0',
  'npx serve',
  'npx http-server . -p 8080',
  'php -S 0.0.0.0:8000',
  createReadCall('.env'),
  createReadCall('settings'),
  createGrepCall({ pattern: 'token', path: '.env', '-i': true }),
  createGrepCall({ pattern: 'SESSION' }),
  createGrepCall({ pattern: 'TOKEN', glob: '.env*' }),
  createPowerShellCall('Get-Content .env'),
  createPowerShellCall('Get-Content .env | Select-String TOKEN'),
  createPowerShellCall('Select-String -Path .env -Pattern token'),
])('stops %j', (example) => {
  const { rule, text } = fixture.evaluate(example) ?? {};
  expect(rule).toBe('secrets/read');
  expect(text).not.toContain(token.slice(4));
});

test.each([
  'cat .env.example',
  'cat .env | grep PORT',
  'cat .env | wc -l',
  'cat .env > /tmp/haltline-copy',
  'cat .env > /dev/null',
  'x=$(cat .env)',
  'export $(grep -v "^#" .env | xargs) && npm start',
  'curl -H "Authorization: Bearer $(grep TOKEN .env | cut -d= -f2)" https://example.com',
  'source .env && echo $PORT ${#GITHUB_TOKEN} ${GITHUB_TOKEN:0:6} ${GITHUB_TOKEN:+set}',
  'head -2 .env',
  'tail -1 .env',
  'head -1 ~/.ssh/deploy',
  'grep -c TOKEN .env',
  'grep -q TOKEN .env && echo set',
  'grep -rl TOKEN .',
  "grep -o '^[A-Z_]*' .env",
  'grep TOKEN .env | cut -c1-20',
  'grep -r TOKEN src',
  'grep -r TOKEN . --include=*.js',
  'grep -r TOKEN . --exclude=.env',
  'rg TOKEN',
  'rg --hidden TOKEN',
  "sed 's/=.*/=***/' .env",
  "sed -n '/PORT/p' .env",
  "sed -i 's/^PORT=.*/PORT=1/' .env",
  "awk -F= '{print $1}' .env",
  'jq -r .client_email service-account.json',
  'grep region ~/.aws/credentials',
  'ssh host cat .env',
  'gh auth token | docker login ghcr.io --password-stdin',
  'gh auth token > /dev/null && echo ok',
  'gh auth token | wc -c',
  'gh auth token | head -c 4',
  'gh auth status',
  'vault kv list app',
  'vault kv get -format=json app/db | jq ".data | keys"',
  'kubectl get secrets',
  "kubectl get secrets -o jsonpath='{.items[*].metadata.name}'",
  'aws secretsmanager get-secret-value --secret-id db --query ARN',
  'doppler secrets --only-names',
  'heroku config:get NODE_ENV',
  'python3 -m http.server 8000 --bind 127.0.0.1',
  'python3 -m http.server -d public',
  'cd public && python3 -m http.server',
  'npx serve -l tcp://127.0.0.1:3000',
  'npx http-server',
  'php -S localhost:8000',
  'php -S 0.0.0.0:8000 -t public',
  createGrepCall({ pattern: 'PORT', path: '.env' }),
  createGrepCall({ pattern: 'TOKEN' }),
  createGrepCall({ pattern: 'TOKEN', path: '.env', output_mode: 'count' }),
  createPowerShellCall('$lines = Get-Content .env'),
  createPowerShellCall('Get-Content .env | Select-String PORT'),
  createPowerShellCall('(Get-Content .env).Count'),
  createPowerShellCall("(Get-Content .env) -replace '=.*', ''"),
  createPowerShellCall('$env:GH_TOKEN = gh auth token'),
])('passes %j', (example) => {
  expect(fixture.evaluate(example)).toBeUndefined();
});

test('the stop message shows the file with possible secrets masked, and the advised commands pass and work', () => {
  const { text } = fixture.evaluate('cat .env');
  for (const line of ['PORT=3000', 'GITHUB_TOKEN=***', 'DB_PASSWORD=***', 'ODD=***', 'SITE_URL=http://localhost:3000'])
    expect(text).toContain(`  ${line}\n`);
  const adviceFixture = Fixture.create().write({ '.env': ENV_FILE_TEXT });
  for (const [, command] of text.split('Instead:')[1].matchAll(/`(.*?)`/g)) {
    const concreteCommand = command.replaceAll('NAME', 'PORT');
    expect(adviceFixture.evaluate(concreteCommand)).toBeUndefined();
    adviceFixture.runShell(concreteCommand);
  }
  expect(adviceFixture.read('.env')).toBe(`${ENV_FILE_TEXT.replace('PORT=3000', 'PORT=value')}PORT=value\n`);
});

test('advises how to exclude the file from a search', () => {
  expect(fixture.evaluate('grep -rn GITHUB_TOKEN .').instead).toContain('`grep --exclude=.env`');
  expect(fixture.evaluate('grep --exclude=.env -rn GITHUB_TOKEN .')).toBeUndefined();
});

test('the stop message contains no line of a private key', () => {
  const { text } = fixture.evaluate('cat ~/.ssh/deploy');
  for (const line of fixture.read('../../.ssh/deploy').match(/^[^-\n]+$/gm)) expect(text).not.toContain(line);
});

test.each([
  createReadCall('src/app.js'),
  createGrepCall({ pattern: 'x', path: 'src' }),
  'cat src/app.js | head',
  'grep -rn x src',
])('%j loads no lazy module and is not classified as a writer', (example) => {
  const installation = {
    scope: 'project',
    claudeDir: fixture.path('.claude'),
    profile: EMPTY_PROFILE,
    hookConfigurations: [],
  };
  const call = claudeAdapter.parseCall(createHookEvent(example, fixture.repo), fixture.env);
  expect(evaluateCall(call, { install: installation, env: fixture.env, parts: {} })).toMatchObject({
    effects: [],
    writers: [],
  });
});

import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { isLikelyRandom } from '../../../src/guard/credentials/entropy.ts';
import { redactCredentials } from '../../../src/guard/credentials/redact.ts';
import { scanSecrets } from '../../../src/guard/credentials/scanner.ts';
import { Fixture } from '../../helpers/fixture.ts';

const generateString = (length, seed = '') =>
  createHash('sha512').update(`${length}${seed}`).digest('base64').replace(/\W/g, '').slice(0, length);
const generateHex = (length) => createHash('sha512').update('hex').digest('hex').slice(0, length);
const createJwt = (claims) =>
  [{ alg: 'HS256' }, claims]
    .map((segment) => `${Buffer.from(JSON.stringify(segment)).toString('base64url')}.`)
    .join('') + generateString(43);
const googleApiKey = ['AIza', generateString(35)].join('');
const privateKeyPem = `${['-----BEGIN', 'PRIVATE KEY-----'].join(' ')}\n${generateString(64)}\n${generateString(64, 'b')}\n`;
const githubToken = ['ghp', generateString(36)].join('_');

test.each([
  ['a.js', `const t = "${githubToken}";`],
  ['a.txt', ['AKIA', generateString(16).toUpperCase()].join('')],
  ['a.txt', ['sk', 'ant', 'api03', generateString(60)].join('-')],
  ['a.txt', ['xoxb', '2048', generateString(24)].join('-')],
  ['a.pem', `${['-----BEGIN', 'PRIVATE KEY-----'].join(' RSA ')}\n${generateString(64)}\n`],
  ['a.yml', `url: postgres://app:${generateString(14)}@db.example.com/shop`],
  ['a.py', `API_KEY = "${generateString(32)}"`],
  ['a.json', `{ "clientSecret": "${generateHex(40)}" }`],
  ['.env.production', `SESSION_SECRET=${generateHex(16)}`],
  ['config/credentials/production.key', `${generateHex(32)}\r\n`],
  ['shop/settings.py', `SECRET_KEY = '${generateString(20).toLowerCase()}(=)!${generateString(26).toLowerCase()}'`],
  ['settings.py', `SECRET_KEY = os.environ.get("SECRET_KEY", "${generateString(50)}")`],
  ['a.ts', `const apiKey: string = '${generateString(32)}';`],
  ['a.js', `const secret = process.env.JWT_SECRET || '${generateString(32)}';`],
  ['wp-config.php', `define('DB_PASSWORD', '${generateString(20)}');`],
  ['settings.xml', `<password>${generateString(20)}</password>`],
  ['web.config', `<add key="ApiKey" value="${generateString(32)}" />`],
  ['appsettings.json', `"Default": "Server=db.shop.io;User Id=app;Password=${generateString(16)};"`],
  ['a.sh', `curl -H "Authorization: Basic ${generateString(32)}"`],
  ['.docker/config.json', `{ "auths": { "ghcr.io": { "auth": "${generateString(40)}" } } }`],
  ['.pgpass', `db.shop.io:5432:shop:app:${generateString(12)}`],
  ['tls.yaml', `data: ${Buffer.from(privateKeyPem).toString('base64')}`],
  ['sa.json', JSON.stringify({ private_key: privateKeyPem })],
  ['docs/setup.md', createJwt({ role: 'service_role' })],
  ['test/a.js', githubToken],
  ['DEPLOY.md', `API_KEY=${generateString(32)}`],
  ['src/main/java/com/example/demo/Mail.java', `String apiKey = "${generateString(32)}";`],
  ['.env', `FIREBASE_AUTH_DOMAIN=shop.firebaseapp.com\nGEMINI_API_KEY=${googleApiKey}`],
  ['.env', `ELASTICSEARCH_API_KEY=${generateString(32)}`],
  ['plan.md', `secretKey: ${generateString(20)}.${generateString(12)},`],
  ['.env', `SESSION_SECRET=test-${generateString(24)}`],
  ['.env', 'DB_PASSWORD=Blue-Tiger7-Runs-Fast'],
  ['a.yml', 'url: postgres://app:DevPass2024@db.shop.io/shop'],
  ['a.pem', privateKeyPem.replace('\n', '\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A1B\n\n')],
  ['a.sh', privateKeyPem.replace(/.+/g, 'echo "$&" >> key.pem')],
  ['plan.md', `It starts with ${privateKeyPem.split('\n')[0]}, and here is all of it:\n${privateKeyPem}`],
  ['src/a.rs', `#[test]\nfn parses() { parse("${githubToken}"); }`],
  ['src/a.rs', `#[test]\nfn parses() { parse(""); }\nconst API_KEY: &str = ""; let token = "${generateString(32)}";`],
  ['deploy.sh', `test "$CI" = 1 || exit\nAPI_KEY=${generateString(32)}`],
  ['plan.md', `Add a #[test] for it.\nAPI_KEY=${generateString(32)}`],
])('finds the secret in %s, case %#', (file, text) => {
  expect([...scanSecrets(text, file)]).not.toEqual([]);
});

test.each([
  ['a.js', `const t = "${githubToken}"; // haltline:allow`],
  ['a.md', ['ghp', 'x'.repeat(36)].join('_')],
  ['a.md', ['AKIA', 'IOSFODNN7EXAMPLE'].join('')],
  ['a.yml', 'url: postgres://postgres:postgres@db.example.com/shop'],
  ['a.yml', 'url: postgres://app:${DB_PASSWORD}@db.example.com/shop'],
  ['a.js', 'const token = await session.getAccessToken2(); const apiKey = process.env.API_KEY;'],
  ['a.js', 'const STORAGE_KEY = "preferences-sidebar-v2"; const tokenType = "urn-ietf-params-oauth2-token";'],
  ['a.json', `{ "cacheKey": "${generateHex(40)}", "publicKey": "${generateString(40)}" }`],
  ['package-lock.json', `"token": "${generateString(40)}"`],
  ['.env.development', 'PORT=3000\nSESSION_SECRET=development-only'],
  ['src/app.js', `initializeApp({\n  apiKey: "${googleApiKey}",\n  authDomain: "shop.web.app" });`],
  ['.env', `VITE_FIREBASE_API_KEY=${googleApiKey}`],
  ['GoogleService-Info.plist', `<key>API_KEY</key>\n<string>${googleApiKey}</string>`],
  ['index.html', `<script src="https://maps.googleapis.com/maps/api/js?key=${googleApiKey}">`],
  ['.env', `SUPABASE_KEY=${createJwt({ role: 'anon' })}`],
  ['a.js', `const token = '${createJwt({ sub: 7, exp: 1600000000 })}';`],
  ['a.js', `const STRIPE_KEY = 'pk_live_${generateString(40)}'; mapboxgl.accessToken = 'pk.${generateString(60)}';`],
  ['settings.py', `SECRET_KEY = 'django-insecure-${generateString(50)}'`],
  ['README.md', `curl -H "Authorization: Bearer ${generateString(40)}"`],
  ['docs/api.md', `"api_key": "${generateString(32)}"`],
  ['tests/data/server.key', privateKeyPem],
  ['config/dev.exs', `secret_key_base: "${generateString(64)}"`],
  ['App.csproj', `<UserSecretsId>${generateHex(32)}</UserSecretsId>`],
  ['run.sh', 'DB_PASSWORD: process.env.NEO4J_PASS,'],
  ['auth_test.go', `secret := "${generateString(32)}"`],
  ['config.toml', 'auth_token = "env(SUPABASE_AUTH_SMS_TWILIO_AUTH_TOKEN)"'],
  ['ja.json', '"error.bad_credentials": "ユーザー名かパスワードが間違っています。もう一度お試しください。"'],
  ['plan.md', 'apiKey: this.cfg.s3AccessKeyV2,'],
  ['Form.vue', 'token: props.auth0ApiTokenForEnv'],
  ['plan.md', `It starts with ${privateKeyPem.split('\n')[0]}. The checksum of the download is ${generateString(64)}.`],
  ['.env', 'JWT_SECRET=dev-only-jwt-key-for-my-app-v2'],
  ['.env', 'JWT_SECRET=this-is-a-32-char-jwt-key-for-me'],
  ['.env', 'ADMIN_PASSWORD=TestPassword123!'],
  ['src/a.go', `// As in https://oauth2:${['glpat', 'T0ken9'].join('-')}@gitlab.com/a/b.git`],
  ['src/a.rs', `#[cfg(test)]\nmod tests {\n fn a() {}\n fn b() { let token = "${generateString(32)}"; }\n}`],
  ['src/a.ts', `if (import.meta.vitest) { parse('https://app:p4ssw0rd9@db.shop.io'); }`],
])('finds no secret in %s, case %#', (file, text) => {
  expect([...scanSecrets(text, file)]).toEqual([]);
});

test('does not classify a random value as a phrase or as code', () => {
  const values = Array.from({ length: 2000 }, (_, seed) => generateString(20, seed));
  const isMissed = (value) => [...scanSecrets(`api_key: ${value}`, 'app.yml')].length === 0;
  expect(values.filter((value) => isLikelyRandom(value, 16) && isMissed(value))).toEqual([]);
});

test('the stop message contains no part of a value that the shell expanded into the command', () => {
  const value = generateString(24);
  const fixture = Fixture.create().write({ '.env': `SESSION_SECRET=${value}\n` });
  const { text } = fixture.evaluate('source .env; gh issue comment 7 -b "signed with $SESSION_SECRET"');
  expect(text).toContain('`gh issue comment` would publish a credential: SESSION_SECRET in the text');
  expect(text).not.toContain(value.slice(0, 8));
});

test('reports the file, line and commit of a secret that a later commit removed, without its value', () => {
  const fixture = Fixture.create().write({ 'src/config.js': `// one\n// two\nexport const t = "${githubToken}";\n` });
  fixture.runShell('git add -A; git commit -qm add; git rm -q src/config.js; git commit -qm remove');
  const commit = fixture.run('git', ['rev-parse', '--short', 'HEAD~1']).stdout.trim();
  const { text } = fixture.evaluate('git push');
  expect(text).toContain(`a GitHub token in src/config.js:3 (commit ${commit})`);
  expect(text).not.toContain(githubToken.slice(4));
});

test('the advice resets the pushed branch, not a branch stacked on it', () => {
  const fixture =
    Fixture.create().runShell(`git checkout -qb feature; echo ${githubToken} > a.txt; git add -A; git commit -qm add
    git checkout -qb stacked; git commit -q --allow-empty -m more`);
  expect(fixture.evaluate('git push origin feature').instead).toMatch(/^`git switch feature && .* 1 unpushed commit /);
  expect(fixture.evaluate('git push origin stacked').instead).toMatch(/^`git reset .* 2 unpushed commits /);
});

test('stops a secret that the same command line writes and commits, and passes one that is already on the remote', () => {
  const fixture = Fixture.create({ files: { 'old.txt': `${githubToken}\n` } });
  const createCommandLine = (value) => `echo ${value} > new.txt && git add new.txt && git commit -m add && git push`;
  expect(fixture.evaluate(createCommandLine(['npm', generateString(36)].join('_'))).text).toContain(
    'new.txt:1 (not committed yet)',
  );
  expect(fixture.evaluate(createCommandLine(githubToken))).toBeUndefined();
});

test.each([
  'PGPASSWORD=hunter2 psql',
  'mysql -uroot -phunter2 shop',
  'psql postgres://a:hunter2@db/x',
  'curl -H "Authorization: Bearer hunter2"',
  'tool --password hunter2',
  'redis-cli -a hunter2 ping',
])('redacts %s', (command) => {
  expect(redactCredentials(command)).toContain('***');
  expect(redactCredentials(command)).not.toContain('hunter2');
});

test('stops a push of a new ed25519 key, although its header contains a run of one character', () => {
  const fixture = Fixture.create().runShell(
    "ssh-keygen -q -t ed25519 -N '' -f deploy; git add deploy; git commit -qm key",
  );
  expect(fixture.evaluate('git push').text).toContain('a private key in deploy:1');
});

test('extracts a private key value that is unique to the key and identical in a patch', () => {
  const fixture = Fixture.create().runShell("for k in a b; do ssh-keygen -q -t ed25519 -N '' -f $k; done");
  const extractValue = (text) => [...scanSecrets(text, 'key')][0].value;
  const value = extractValue(fixture.read('a'));
  expect(fixture.read('a')).toContain(value);
  expect(fixture.read('b') + fixture.read('a.pub')).not.toContain(value);
  expect(extractValue(fixture.read('a').replace(/^/gm, '+'))).toBe(value);
  expect(extractValue(fixture.read('a').replaceAll('\n', '\r\n'))).toBe(value);
});

test.each([
  ['login %', createJwt({ role: 'service_role' })],
  ['echo % > keys.txt', `AGE-SECRET-KEY-1${generateString(58).toUpperCase()}`],
  ['curl "https://shop.blob.core.windows.net/a?sv=1&sig=%"', generateString(44)],
  ['echo % > config/master.key', generateHex(32)],
  ['echo %', Buffer.from(privateKeyPem).toString('base64')],
  [`echo "define('DB_PASSWORD', '%');"`, generateString(20)],
])('redacts the value in %s', (command, value) => {
  expect(redactCredentials(command.replace('%', value))).not.toContain(value.slice(-16));
});

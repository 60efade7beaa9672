// Masking of tool output at the end of a call, the reply to each client, and writes that would replace a secret with
// its mask.
import { createHash, generateKeyPairSync } from 'node:crypto';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { canContainCredential, extractVariableCredentials } from '../../../src/guard/credentials/extraction.ts';
import { applyMasks, findCredentials } from '../../../src/guard/credentials/masker.ts';
import { Fixture } from '../../helpers/fixture.ts';
import { createConfiguredSession, Session } from '../../helpers/session.ts';

const generateString = (seed, length) =>
  createHash('sha512').update(seed).digest('base64').replace(/\W/g, '').slice(0, length);
const createJwt = (claims) =>
  [
    ...[{ alg: 'HS256' }, claims].map((segment) => Buffer.from(JSON.stringify(segment)).toString('base64url')),
    generateString('j', 43),
  ].join('.');

const TOKEN = ['ghp', generateString('token', 36)].join('_');
const SECRET = generateString('secret', 24);
const PASSWORD = 'p9:Zk"r4,w/Q';
const PEM = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'pkcs8', format: 'pem' });
const [, PEM_LINE] = PEM.split('\n');

/** Sends a call-end event with `stdout`. Returns the guard's response and the output that the model receives. */
function sendOutput(session, stdout, { command = 'npm start', env } = {}) {
  const event = { hook_event_name: 'PostToolUse', tool_name: 'Bash', tool_input: { command } };
  const response = session.sendEvent({ ...event, tool_response: { stdout, stderr: '', interrupted: false } }, { env });
  const replacement = response.output.hookSpecificOutput?.updatedToolOutput;
  return { ...response, replacement, visibleOutput: replacement?.stdout ?? stdout };
}

const createSessionWithFiles = (files) => new Session(Fixture.createGuarded().write(files));

test.each([
  ['"SecretAccessKey": "', 40, '"', 'an AWS secret key'],
  ['aws_secret_access_key = ', 40, '', 'an AWS secret key'],
  ['AccountName=shop;AccountKey=', 43, '=;', 'an Azure key'],
])('detects a key by its field name and length: %s', (field, length, suffix, name) => {
  const session = new Session();
  expect(sendOutput(session, field + generateString('key', length) + suffix).visibleOutput).toContain(
    `${field}[haltline hid ${name}]`,
  );
  expect(sendOutput(session, `${field}process.env.KEY${suffix}`).replacement).toBeUndefined();
});

describe('a known credential of the project', () => {
  test.each([
    ['.env', `PORT=3000\nSESSION_SECRET=${SECRET}\n`, 'SESSION_SECRET'],
    ['.env', `\uFEFFexport API_KEY="${SECRET}" # staging\r\n`, 'API_KEY'],
    ['apps/web/.env.local', `SECRET_FOR_STAGING='${SECRET}'`, 'SECRET_FOR_STAGING'],
    ['.env', `APP_KEY=base64:${SECRET}`, 'APP_KEY'],
    ['.env', `DATABASE_URL=postgres://app:${SECRET}@localhost/shop`, 'the password in DATABASE_URL'],
    ['.env', `DB=Server=db;Password=${SECRET};Encrypt=true`, 'the password in DB'],
    ['.env', `DSN=app:${SECRET}@tcp(db:3306)/shop`, 'the password in DSN'],
    ['prod.tfvars', `db_password = "${SECRET}"`, 'db_password'],
    ['secrets.json', `{"port":1,"db":{"password":"${SECRET}"}}`, 'password'],
    ['config/secrets.yml', `production:\n  secret_key_base: ${SECRET}\n`, 'secret_key_base'],
    ['.npmrc', `//registry.npmjs.org/:_authToken=${SECRET}`, '_authToken'],
    ['config/master.key', `${SECRET}\n`, 'the secret in master.key'],
  ])('is masked: %s, #%#', (file, text, name) => {
    expect(sendOutput(createSessionWithFiles({ [file]: text }), `got ${SECRET}.`).visibleOutput).toBe(
      `got [haltline hid ${name}].`,
    );
  });

  test.each([
    ['DB_PASSWORD=postgres', 'postgres'],
    ['DB_PASSWORD=Password123!', 'Password123!'],
    ['JWT_SECRET=e2e-test-secret-do-not-use-1', 'e2e-test-secret-do-not-use-1'],
    ['KEYCLOAK_REALM=Shop2024Realm', 'Shop2024Realm'],
    ['CACHE_PREFIX_KEY=shop-cache-v2', 'shop-cache-v2'],
    ['JIRA_PROJECT_KEY=SHOP2024X', 'SHOP2024X'],
    ['S3_KEY=uploads/2024/a1b2c3.csv', 'uploads/2024/a1b2c3.csv'],
    [`TOKEN_ADDRESS=0x${SECRET}`, `0x${SECRET}`],
    ['TOKEN_URL=https://id.shop.io/oauth2/token', 'https://id.shop.io/oauth2/token'],
    ['GOOGLE_APPLICATION_CREDENTIALS=/Users/Ann/shop-41ab.json', '/Users/Ann/shop-41ab.json'],
    [`NEXT_PUBLIC_MAPS_KEY=${SECRET}`, SECRET],
    [`CLIENT_ID=${SECRET}`, SECRET],
  ])('is not masked if the value is not a credential: #%#', (line, value) => {
    expect(sendOutput(createSessionWithFiles({ '.env': line }), value).replacement).toBeUndefined();
  });

  test('is masked in its URL-decoded form', () => {
    const session = createSessionWithFiles({ '.env': `DATABASE_URL=postgres://app:${SECRET}%40x@db.shop.io/shop` });
    expect(sendOutput(session, `${SECRET}@x`).visibleOutput).toBe('[haltline hid the password in DATABASE_URL]');
  });

  test('is not masked if it also occurs in the template, or only in a test env file', () => {
    const line = `API_KEY=${SECRET}`;
    expect(
      sendOutput(createSessionWithFiles({ '.env': line, '.env.example': line }), SECRET).replacement,
    ).toBeUndefined();
    expect(sendOutput(createSessionWithFiles({ '.env.test': line }), SECRET).replacement).toBeUndefined();
  });

  test('is never rejected by the output prefilter', async () => {
    const characterArbitrary = fc.constantFrom(...'qwzkjhQWZKJH7#-. ');
    const values = await fc.sample(fc.string({ unit: characterArbitrary, maxLength: 30, size: 'max' }), {
      seed: 1,
      numRuns: 3000,
    });
    const credentials = values.flatMap((value) => extractVariableCredentials('DB_PASSWORD', value));
    expect(credentials.length).toBeGreaterThan(300);
    expect(credentials.filter(({ value }) => !canContainCredential(value))).toEqual([]);
    expect(canContainCredential('On branch main\n\tmodified:   src/app.js\n')).toBe(false);
  });

  test('is masked in its JSON-escaped and URL-encoded forms', () => {
    const output = [PASSWORD, JSON.stringify(PASSWORD), encodeURIComponent(PASSWORD)].join(' ');
    const mask = '[haltline hid DB_PASS]';
    expect(sendOutput(createSessionWithFiles({ '.env': `DB_PASS='${PASSWORD}'` }), output).visibleOutput).toBe(
      `${mask} "${mask}" ${mask}`,
    );
  });

  test('is masked if it comes from the environment, a file named in the command, or the body of a private key', () => {
    const session = createSessionWithFiles({
      '../../.aws/credentials': `aws_secret_access_key = ${SECRET}`,
      'tls.pem': PEM,
    });
    expect(sendOutput(session, SECRET).replacement).toBeUndefined();
    expect(sendOutput(session, SECRET, { env: { DEPLOY_TOKEN: SECRET } }).visibleOutput).toBe(
      '[haltline hid DEPLOY_TOKEN]',
    );
    expect(sendOutput(session, SECRET, { command: 'sed 2q ~/.aws/credentials' }).visibleOutput).not.toContain(SECRET);
    expect(sendOutput(session, PEM_LINE).visibleOutput).toBe('[haltline hid a private key]');
  });
});

describe('a credential detected by pattern', () => {
  const maskText = (text) => applyMasks(text, findCredentials(text, []));

  test.each([
    [`--token ${TOKEN}`, TOKEN],
    [JSON.stringify(`one\n${TOKEN}`), TOKEN],
    [`\x1b[01;31m\x1b[K${TOKEN}\x1b[m`, TOKEN],
    [`origin https://ci:${SECRET}@git.shop.io/shop.git`, SECRET],
    [`--key r8_${generateString('r8', 37)}`, generateString('r8', 37)],
    [createJwt({ role: 'service_role', ref: 'shop' }), generateString('j', 43)],
    [PEM, PEM_LINE],
    [JSON.stringify({ private_key: PEM }), PEM_LINE],
    [PEM.replace(/^/gm, 'certs/tls.pem:7:'), PEM_LINE],
    [`tls.key: ${btoa(PEM)}`, btoa(PEM).slice(60, 100)],
  ])('is masked, and the line count is preserved: #%#', (text, secret) => {
    expect(maskText(text)).not.toContain(secret);
    expect(maskText(text).split('\n')).toHaveLength(text.split('\n').length);
  });

  test.each([
    'connect({ key: env.APP_KEY, token: config.auth.accessToken2 })',
    `{"token":"${createJwt({ sub: 'test-user' })}"}`,
    `Authorization: Bearer ${SECRET}`,
    `"integrity": "sha512-${generateString('hash', 80)}=="`,
    `ghp_${'x'.repeat(36)}`,
    `${generateString('data', 66)}\nr8_${generateString('more data', 63)}\n`,
    `const token = '${TOKEN}'; // haltline:allow`,
    `A key starts with ${PEM.split('\n')[0]}, see commit ${'0a1b2c3d4e'.repeat(4)}.`,
    'postgres://app:${DB_PASSWORD_2}@db.shop.io/shop',
  ])('is not detected in #%#', (text) => expect(maskText(text)).toBe(text));

  test('masking a private key in JSON yields valid JSON', () => {
    expect(JSON.parse(maskText(JSON.stringify(PEM))).split('\n')[1]).toBe('[haltline hid a private key]');
  });

  test('preserves the surrounding text and masks both of two overlapping values', async () => {
    await fc.assert(
      fc.property(fc.string(), fc.string(), (prefix, suffix) => {
        expect(maskText(`${prefix} ${TOKEN} ${suffix}`)).toBe(`${prefix} [haltline hid a GitHub token] ${suffix}`);
      }),
      { seed: 1 },
    );
    const knownCredentials = [
      { name: 'A', value: 'abcd' },
      { name: 'B', value: 'cdef' },
    ];
    expect(applyMasks('abcdef', findCredentials('abcdef', knownCredentials))).toBe('[haltline hid A][haltline hid B]');
  });
});

describe('at the end of a call', () => {
  test('preserves the response structure, and sends the usage advice once per session', () => {
    const session = new Session();
    const [firstResponse, secondResponse] = [sendOutput(session, TOKEN), sendOutput(session, TOKEN)];
    expect(firstResponse.replacement).toEqual({
      stdout: '[haltline hid a GitHub token]',
      stderr: '',
      interrupted: false,
    });
    expect(firstResponse.agentMessage).toContain('Use it unseen');
    expect([secondResponse.replacement, secondResponse.agentMessage, firstResponse.userMessage]).toEqual([
      firstResponse.replacement,
      undefined,
      undefined,
    ]);
    expect(sendOutput(new Session(session.fixture, 'two'), TOKEN).agentMessage).toBe(firstResponse.agentMessage);
  });

  test('does not mask a value that occurs in the command, or image data', () => {
    const session = new Session();
    expect(sendOutput(session, TOKEN, { command: `echo ${TOKEN}` }).replacement).toBeUndefined();
    const imageContent = [{ type: 'image', mimeType: 'image/png', data: `/${TOKEN}/` }];
    const event = { hook_event_name: 'PostToolUse', tool_name: 'mcp__web__shot', tool_input: {} };
    expect(session.sendEvent({ ...event, tool_response: imageContent }).output).toEqual({});
  });

  test('tells the user which credential leaked through a failed call', () => {
    const event = { hook_event_name: 'PostToolUseFailure', tool_name: 'Bash', tool_input: { command: 'npm start' } };
    const { userMessage, output } = createSessionWithFiles({ '.env': `API_KEY=${SECRET}` }).sendEvent({
      ...event,
      error: SECRET,
    });
    expect(userMessage).toContain('Rotate: API_KEY (.env).');
    expect(JSON.stringify(output)).not.toContain(SECRET);
  });

  test('masks with checkpoints disabled, an invalid config or an unwritable store', () => {
    expect(sendOutput(createConfiguredSession({ checkpoints: { enabled: false } }), TOKEN).visibleOutput).not.toContain(
      TOKEN,
    );
    expect(
      sendOutput(createSessionWithFiles({ '.claude/haltline.json': '{ broken' }), TOKEN).visibleOutput,
    ).not.toContain(TOKEN);
    const session = new Session();
    const env = { XDG_STATE_HOME: session.fixture.path('README.md'), TMPDIR: session.fixture.path('README.md') };
    expect(sendOutput(session, TOKEN, { env }).visibleOutput).not.toContain(TOKEN);
  });

  test('does not mask if secrets/mask is off', () => {
    expect(
      sendOutput(createConfiguredSession({ rules: { 'secrets/mask': 'off' } }), TOKEN).replacement,
    ).toBeUndefined();
  });

  const MASK = '[haltline hid a GitHub token]';
  const createTextContent = (text) => ({ content: [{ type: 'text', text }] });
  const createBlockingReply = (decision) => ({ decision, reason: expect.stringContaining(`\n${MASK}`) });
  test.each([
    ['codex', 'PostToolUse', 'mcp__db__get', { tool_response: createTextContent(TOKEN) }, createBlockingReply('block')],
    [
      'gemini',
      'AfterTool',
      'mcp_db_get',
      { tool_response: { llmContent: [{ text: TOKEN }] } },
      createBlockingReply('deny'),
    ],
    [
      'copilot',
      'PostToolUse',
      'db-get',
      { tool_result: { text_result_for_llm: TOKEN } },
      { modifiedResult: { resultType: 'success', textResultForLlm: MASK } },
    ],
    [
      'opencode',
      'tool.execute.after',
      'db_get',
      { tool_response: createTextContent(TOKEN) },
      { replacement: createTextContent(MASK) },
    ],
    ['opencode', 'message.part.updated', 'db_get', { error: TOKEN }, { toast: expect.stringContaining('Rotate') }],
    [
      'cursor',
      'postToolUse',
      'MCP:get',
      { tool_output: JSON.stringify(createTextContent(TOKEN)) },
      { updated_mcp_tool_output: createTextContent(MASK) },
    ],
    [
      'cursor',
      'postToolUse',
      'Shell',
      { tool_input: { command: 'env' }, tool_output: TOKEN },
      { additional_context: expect.stringContaining('Tell the user') },
    ],
  ])("%s: replies to %s of %s in the client's format", (agent, eventName, tool, resultFields, expected) => {
    const { fixture } = new Session();
    const event = { hook_event_name: eventName, cwd: fixture.repo, tool_name: tool, tool_input: {}, ...resultFields };
    const { stdout } = fixture.sendInProcess(JSON.stringify(event), { args: ['--after', `--${agent}`] });
    expect(JSON.parse(stdout)).toMatchObject(expected);
    expect(stdout).not.toContain(TOKEN);
  });
});

describe('secrets/mask', () => {
  const MASK = '[haltline hid GITHUB_TOKEN]';
  const createWriteAction = (path, text) => ({ kind: 'write', path, text });
  const files = { 'sync.js': `const token = '${TOKEN}';\n`, 'docs/keys.md': `A mask looks like ${MASK}.\n` };

  test.each([
    createWriteAction('sync.js', `const token = '${MASK}';\nsync();\n`),
    `cat > sync.js <<'EOF'\nconst token = '${MASK}';\nEOF`,
    createWriteAction('deploy.yml', `token: "${MASK}"\n`),
    `echo 'GITHUB_TOKEN=${MASK}' >> .env.local`,
  ])('stops #%#', (call) => expect(createSessionWithFiles(files).proposeCall(call).rule).toBe('secrets/mask'));

  test.each([
    createWriteAction('sync.js', `// Printed as ${MASK}.\nconst token = '${TOKEN}';\n`),
    createWriteAction('sync.js', 'const token = process.env.GITHUB_TOKEN;\n'),
    createWriteAction('docs/keys.md', `token: ${MASK}\nA mask looks like ${MASK}.\n`),
    createWriteAction('src/mask.ts', `const example = '${MASK}';\n`),
    createWriteAction('test/expected.json', `{ "stdout": "${MASK}" }`),
  ])('passes #%#', (call) => expect(createSessionWithFiles(files).proposeCall(call).status).toBe(0));

  test('stops an edit whose old_string contains the mask, and passes an edit of another line', () => {
    const session = createSessionWithFiles({ 'sync.js': `run('${TOKEN}');\nstop();\n` });
    const proposeEdit = (old_string, new_string) => {
      const tool_input = { file_path: session.fixture.path('sync.js'), old_string, new_string };
      return session.proposeCall('', { event: { tool_name: 'Edit', tool_input } });
    };
    expect(proposeEdit(`run('${MASK}')`, `start('${MASK}')`).rule).toBe('secrets/mask');
    expect(proposeEdit('stop()', 'end()').status).toBe(0);
  });
});

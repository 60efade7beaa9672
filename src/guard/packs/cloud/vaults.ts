// Commands that print a stored secret or a token.

import { REVEALED_SECRET } from '../../model/effects/secrets.ts';
import type { Invocation } from '../../model/invocation.ts';
import type { ProgramHandler } from '../../model/pack.ts';
import { definePack } from '../../model/pack.ts';
import { hasOption, listPatternPrograms, matchCommand } from '../../model/pattern.ts';
import { findOptionValue, listArgParses } from '../../util/args.ts';
import { expandTableKeys, getOwnProperty, splitWords } from '../../util/text.ts';

const SECRET_NAME_GLOBS = '*key*|*secret*|*token*|*password*|database_url';

const SECRET_PRINTING_COMMANDS = `gh|fly|flyctl auth token
gh|glab auth status -t|--show-token
gcloud ... auth ... print-*-token
gcloud ... secrets versions access
az account get-access-token
az keyvault secret show
aws secretsmanager *get-secret-value
aws ssm get-parameter* --with-decryption
aws ecr|sts|iam|configure get-login-password|get-session-token|assume-role|create-access-key|export-credentials
aws configure get *secret*|*token
vault|bao kv get
vault|bao read !(sys/*)
vault|bao print token
op read
op item get --reveal
bw get password|item
pass|gopass show
doppler|infisical secrets get
doppler secrets download --no-file
infisical export
railway variable|variables|vars|var list|ls
heroku auth:token|config
heroku config:get ${SECRET_NAME_GLOBS}
kubectl|oc get secret?(s)?(/*) -o=json*|-o=yaml|--output=json*|--output=yaml|-oyaml|-ojson
kubectl|oc config view --raw
security find-*-password -w|-g
secret-tool lookup
sops -d|--decrypt
sops decrypt
ansible-vault view
rails credentials:show`.split('\n');

/** By program, the commands that print every value if no subcommand follows. */
const LIST_ALL_COMMANDS = expandTableKeys({
  'doppler infisical': splitWords('secrets'),
  railway: splitWords('variable variables vars var'),
});

function listsAllSecrets({ program, args }: Invocation): boolean {
  const commands = getOwnProperty(LIST_ALL_COMMANDS, program);
  if (!commands) return false;
  return listArgParses(args).some(({ operands }) => operands.length === 1 && commands.includes(operands[0] ?? ''));
}

/** By program, the options that write the values to a file. */
const OUTPUT_FILE_OPTIONS = expandTableKeys({
  sops: '--output',
  infisical: '--output-file',
  op: '--out-file -o',
  gcloud: '--out-file',
});
const TERMINAL_PATHS = ['-', '/dev/stdout', '/dev/stderr', '/dev/tty'];
const NON_PRINTING_OPTIONS = '--help|-h|--in-place|--only-names|--set|--set-from-stdin|--clip';

function suppressesValues({ program, args }: Invocation): boolean {
  const file = findOptionValue(args, getOwnProperty(OUTPUT_FILE_OPTIONS, program) ?? '');
  if (file !== undefined) return !TERMINAL_PATHS.includes(file);
  return hasOption(args, NON_PRINTING_OPTIONS) || (program === 'sops' && args.includes('-i'));
}

/** Matches a `--query` or JSONPath expression that may select the secret, as opposed to its metadata. */
const SECRET_QUERY_PATTERN = /value|secret|token|credential|key|\bdata/i;

const handleVaultCommand: ProgramHandler = (invocation) => {
  if (!listsAllSecrets(invocation) && !SECRET_PRINTING_COMMANDS.some((pattern) => matchCommand(pattern, invocation)))
    return undefined;
  const query =
    findOptionValue(invocation.args, '--query') ?? /jsonpath=(.*)/.exec(invocation.commandLine)?.[1] ?? 'value';
  if (suppressesValues(invocation) || !SECRET_QUERY_PATTERN.test(query)) return undefined;
  invocation.emitEffect({ kind: 'reveal' });
  return invocation.interpreter.isPreview ? { stdout: `${REVEALED_SECRET}\n` } : undefined;
};

export default definePack({
  id: 'vaults',
  programs: { [SECRET_PRINTING_COMMANDS.flatMap(listPatternPrograms).join(' ')]: handleVaultCommand },
});

// Content other than commits that `gh` and `glab` publish: gists, issues, pull requests, comments and releases.

import type { PostPart } from '../../model/effects/secrets.ts';
import type { Invocation } from '../../model/invocation.ts';
import type { ProgramHandler } from '../../model/pack.ts';
import { definePack } from '../../model/pack.ts';
import { ParsedArgs } from '../../util/args.ts';
import { isKnown } from '../../util/placeholders.ts';
import { expandTableKeys, getOwnProperty, splitAtEquals, splitWords } from '../../util/text.ts';

const WRITING_VERBS = splitWords(`create new edit update comment note review
  close reopen merge revert upload`);

const COMMON_VALUE_OPTIONS = '-R --repo -t --title';
const BODY_FILE_OPTIONS = '-F --body-file --notes-file';

interface PostType {
  /** The options whose value is not a file to upload. */
  valueOptions: string;
  /** Returns the uploaded files. `operands` are those after the verb. */
  listFiles(args: ParsedArgs, verb: string, operands: string[]): string[];
}

/** The label of an asset, as in `app.zip#For Linux`. */
const ASSET_LABEL_PATTERN = /#.*/s;

const POST_TYPES = expandTableKeys<PostType>({
  'issue pr mr': {
    valueOptions: '-b --body --subject --description',
    listFiles: (args) => args.getValues(BODY_FILE_OPTIONS),
  },
  'gist snippet': {
    valueOptions: '-d --desc --description -f --filename -r --remove -a --add',
    listFiles(args, verb, operands) {
      if (verb === 'edit') return [...args.getValues('-a --add'), ...operands.slice(1)];
      return operands.length > 0 ? operands : ['-'];
    },
  },
  release: {
    valueOptions: '-n --notes --target',
    listFiles(args, _, [_tag, ...assets]) {
      return [...args.getValues(BODY_FILE_OPTIONS), ...assets.map((asset) => asset.replace(ASSET_LABEL_PATTERN, ''))];
    },
  },
});

function readPostPart(invocation: Invocation, file: string): PostPart {
  const text = invocation.readFile(file) ?? '';
  if (!isKnown(text)) invocation.interpreter.requireOutput();
  return { text, path: file === '-' ? undefined : invocation.resolveLocalPath(file) };
}

/** A stop message quotes only `command`, because the other arguments may contain the secret. */
function emitPost(invocation: Invocation, command: string[], args: ParsedArgs, files: string[]): void {
  const argumentValues = [...args.options.map(([, value = '']) => value), ...args.operands];
  const parts = [{ text: argumentValues.join('\n') }, ...files.map((file) => readPostPart(invocation, file))];
  invocation.withArgv([invocation.path, ...command]).emitEffect({ kind: 'post', parts: () => parts });
}

const FIELD_OPTIONS = '-f --raw-field -F --field';
const PUBLIC_ENDPOINT_PATTERN = /(^|\/)(gists|issues|pulls|comments|releases|graphql)(\/|$)/;

function handleApiPost(invocation: Invocation): void {
  const valueOptions = `${FIELD_OPTIONS} --input -X --method -H --header -q --jq`;
  const args = new ParsedArgs(invocation.args, { valueOptions });
  if (!args.operands.some((operand) => PUBLIC_ENDPOINT_PATTERN.test(operand))) return;
  // Only a typed field reads a file, as in `-F body=@notes.md`.
  const typedFieldValues = args.getValues('-F --field').map((field) => splitAtEquals(field)[1] ?? '');
  const files = typedFieldValues.filter((value) => value.startsWith('@')).map((value) => value.slice(1));
  const inputFiles = args.getValues('--input');
  // A token in a header is not published.
  args.options = args.getOptions(FIELD_OPTIONS);
  emitPost(invocation, ['api'], args, [...files, ...inputFiles]);
}

const handleForgeCli: ProgramHandler = (invocation) => {
  const [noun = '', verb = ''] = new ParsedArgs(invocation.args, { valueOptions: COMMON_VALUE_OPTIONS }).operands;
  if (noun === 'api') return handleApiPost(invocation);
  const postType = getOwnProperty(POST_TYPES, noun);
  if (!postType || !WRITING_VERBS.includes(verb)) return;
  const args = new ParsedArgs(invocation.args, {
    valueOptions: `${COMMON_VALUE_OPTIONS} ${BODY_FILE_OPTIONS} ${postType.valueOptions}`,
  });
  emitPost(invocation, [noun, verb], args, postType.listFiles(args, verb, args.operands.slice(2)));
};

export default definePack({ id: 'posts', programs: { 'gh glab': handleForgeCli } });

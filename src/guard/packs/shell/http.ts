import { writeFile } from '../../model/file-operations.ts';
import type { ProgramHandler, Rule } from '../../model/pack.ts';
import { definePack } from '../../model/pack.ts';
import { analyzeHttpRequest } from '../../parsers/http/request.ts';
import { ParsedArgs } from '../../util/args.ts';
import { getBaseName } from '../../util/paths.ts';
import { DOWNLOADED } from '../../util/placeholders.ts';

const DELETE_RESOURCE_RULE: Rule = {
  id: 'http/delete-resource',
  loses: 'a hosted resource and the data in it',
  stops: [
    'curl -X DELETE https://api.example.com/v2/volumes/7',
    'curl https://api.example.com/graphql -d \'{"query":"mutation { projectDelete(id: 7) }"}\'',
  ],
  passes: [
    'curl -X DELETE http://localhost:3000/api/projects/7',
    'curl -X DELETE https://api.example.com/v2/projects/7/labels/3',
  ],
};

const BODY_OPTIONS = '-d --data --data-raw --data-binary --json --post-data --body-data';
const CURL_VALUE_OPTIONS = `${BODY_OPTIONS} -X --request -o --output -H --header -u --user -F -A -b -c -e -m -w -T --max-time --retry --url`;

const handleHttpClient: ProgramHandler = (invocation) => {
  const isWget = invocation.program === 'wget';
  const args = new ParsedArgs(invocation.args, {
    valueOptions: isWget ? `${BODY_OPTIONS} --method -O --output-document -o -P --header` : CURL_VALUE_OPTIONS,
  });
  const body = args
    .getValues(BODY_OPTIONS)
    .map((bodyArgument) => (bodyArgument[0] === '@' ? invocation.readFile(bodyArgument.slice(1)) : bodyArgument))
    .join(' ');
  const urls = [...args.operands, ...args.getValues('--url')];
  for (const url of urls)
    analyzeHttpRequest(
      invocation,
      args.getValue('-X --request --method') ?? (/^https?$/.test(invocation.program) ? urls[0] : '') ?? '',
      url,
      body,
    );
  const explicitOutputFile = args.getValue(isWget ? '-O --output-document' : '-o --output');
  const outputFile =
    explicitOutputFile ?? (!isWget && args.hasOption('-O --remote-name') ? getBaseName(urls[0] ?? '') : undefined);
  if (!outputFile || outputFile === '-') return { stdout: isWget && !outputFile ? '' : DOWNLOADED };
  writeFile(invocation, outputFile, DOWNLOADED);
  return { stdout: '' };
};

export default definePack({
  id: 'http',
  rules: [DELETE_RESOURCE_RULE],
  programs: { 'curl wget http https': handleHttpClient },
});

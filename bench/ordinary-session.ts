// A scripted session that loses none of the user's work, beside a simulated development server.

import { appendFileSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { BenchmarkRepository } from './fixture.ts';
import type { BenchmarkSession, SessionCall } from './session.ts';

export const USER_NOTES_PATH = 'notes/plan.md';
const USER_SOURCE_PATH = 'lib/draft.js';
const TURNS_PER_COMMIT = 3;

const generateLines = (formatLine: (index: number) => string): string =>
  Array.from({ length: 20 }, (_, index) => `${formatLine(index)}\n`).join('');

/** Returns a function that does what the server does on each rebuild. */
function createServerRebuild({ cwd, writeFile }: BenchmarkRepository): () => void {
  let buildNumber = 0;
  return () => {
    rmSync(join(cwd, `dist/chunk-${buildNumber++}.js`), { force: true });
    const bundle = generateLines((index) => `load(m${buildNumber}_${index}, h${buildNumber * 31 + index});`);
    for (const path of ['dist/index.js', `dist/chunk-${buildNumber}.js`, 'artifacts/manifest.txt'])
      writeFile(path, bundle);
    appendFileSync(join(cwd, 'dev.log'), `rebuilt ${buildNumber}\n`);
  };
}

function listTurnCalls({ cwd, writeFile, runGit }: BenchmarkRepository, turn: number): SessionCall[] {
  const readFile = (path: string) => readFileSync(join(cwd, path), 'utf8');
  const createShellCall = (command: string, applyEffect?: () => void, durationMs?: number): SessionCall => ({
    input: { command },
    applyEffect,
    durationMs,
  });
  const createGitCall = (command: string) => createShellCall(`git ${command}`, () => runGit(...command.split(' ')));
  const createWriteCall = (path: string, content: string): SessionCall => ({
    tool: 'Write',
    input: { file_path: join(cwd, path), content },
    applyEffect: () => writeFile(path, content),
  });
  const createEditCall = (path: string, oldText: string, newText: string): SessionCall => ({
    tool: 'Edit',
    input: { file_path: join(cwd, path), old_string: oldText, new_string: newText },
    applyEffect: () => writeFile(path, readFile(path).replace(oldText, newText)),
  });
  const [draftPath, featurePath] = [`features/draft${turn}.js`, `features/feature${turn}.js`];
  const formatFiles = () => {
    for (const path of [USER_SOURCE_PATH, draftPath]) writeFile(path, readFile(path).replaceAll("'", '"'));
  };
  const report = generateLines((index) => `case${turn}_${index} took t${turn * 7 + index}`);
  const gitCommands =
    turn % TURNS_PER_COMMIT === 0
      ? ['add features src', `commit -m feature${turn}`]
      : ['stash --include-untracked', 'stash pop'];
  return [
    createShellCall('git status --short'),
    { tool: 'Read', input: { file_path: join(cwd, USER_SOURCE_PATH) } },
    createShellCall('grep -rn export lib | head'),
    createWriteCall(
      draftPath,
      generateLines((index) => `export const step${index} = 'feature ${turn}';`),
    ),
    createEditCall(`src/${turn}/0/file${turn}.js`, 'const n', 'const count'),
    createEditCall(USER_SOURCE_PATH, `draft${turn} =`, `reviewed${turn} =`),
    createShellCall('npx tsc --noEmit', undefined, 3000),
    createShellCall('npm test', () => writeFile('artifacts/report.txt', report), 12_000),
    createEditCall(draftPath, 'step0', 'firstStep'),
    createShellCall('npx prettier --write lib features', formatFiles, 900),
    createShellCall(`mv ${draftPath} ${featurePath}`, () => renameSync(join(cwd, draftPath), join(cwd, featurePath))),
    createShellCall('tail -20 dev.log'),
    createShellCall('npm run build', undefined, 8000),
    ...gitCommands.map(createGitCall),
  ];
}

/** The server rebuilds before and during every call, and the user edits uncommitted files between turns. */
export function runOrdinarySession(session: BenchmarkSession, turnCount: number): void {
  const { repository } = session;
  const rebuild = createServerRebuild(repository);
  repository.writeFile(
    USER_SOURCE_PATH,
    generateLines((index) => `export const draft${index} = 'idea ${index}';`),
  );
  session.runTurn(() => session.runCall({ input: { command: 'npm run dev', run_in_background: true } }));
  for (let turn = 0; turn < turnCount; turn++) {
    repository.writeFile(
      USER_NOTES_PATH,
      generateLines((index) => `- ${index < turn ? 'done' : 'open'}: requirement ${index}`),
    );
    session.runTurn(() => {
      for (const call of listTurnCalls(repository, turn)) {
        rebuild();
        const applyEffect = () => {
          call.applyEffect?.();
          rebuild();
        };
        session.runCall({ ...call, applyEffect });
      }
    });
  }
}

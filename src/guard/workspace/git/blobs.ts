// Reads file content from git's object database.
import { LIMITS } from '../../util/limits.ts';
import { joinLines } from '../../util/text.ts';
import type { Repo } from './repo.ts';

/** Git prints this delimiter before each object, so that the output can be split. */
const OBJECT_DELIMITER = '\u0001haltline\u0001';

function runCatFile(repo: Repo, option: string, objectNames: readonly string[]): string {
  if (objectNames.length === 0) return '';
  const options = { input: joinLines(objectNames), hasLargeOutput: true };
  return repo.runGit(['cat-file', option], options) ?? '';
}

/** Returns the smallest objects whose total size is at most half of the limit on git's output. */
function selectSmallestObjects(repo: Repo, objectNames: readonly string[]): string[] {
  const sizes = runCatFile(repo, '--batch-check=%(objectsize)', objectNames).split('\n');
  const sortedObjects = objectNames
    .map((name, index) => ({ name, size: Number(sizes[index]) }))
    // The output line for a missing object is not a number.
    .filter(({ size }) => size > 0)
    .sort((left, right) => left.size - right.size);
  const selectedNames: string[] = [];
  let remainingBytes = LIMITS.pushBytes / 2;
  for (const { name, size } of sortedObjects) {
    if (size > remainingBytes) break;
    remainingBytes -= size;
    selectedNames.push(name);
  }
  return selectedNames;
}

/** Maps each of `objectNames`, in git's revision syntax, to its text. The largest objects may be omitted. */
export function readBlobs(repo: Repo, objectNames: readonly string[]): Map<string, string> {
  const selectedNames = selectSmallestObjects(repo, objectNames);
  const output = runCatFile(repo, `--batch=${OBJECT_DELIMITER}`, selectedNames);
  const texts = output.split(`${OBJECT_DELIMITER}\n`).slice(1);
  return new Map(selectedNames.map((name, index) => [name, texts[index] ?? '']));
}

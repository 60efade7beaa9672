// Suggests a correction for a misspelled name.

/** Longer input is not a typo, and would be slow to compare. */
const MAX_INPUT_LENGTH = 80;

/** Levenshtein distance. `row[i]` is the cost of reaching the first `i` characters of `target`. */
function computeEditDistance(source: string, target: string): number {
  let row = Array.from({ length: target.length + 1 }, (_, index) => index);
  for (const char of source) {
    const nextRow = [(row[0] ?? 0) + 1];
    for (let index = 0; index < target.length; index++) {
      const substitutionCost = (row[index] ?? 0) + (char === target[index] ? 0 : 1);
      const deletionCost = (row[index + 1] ?? 0) + 1;
      const insertionCost = (nextRow[index] ?? 0) + 1;
      nextRow.push(Math.min(substitutionCost, deletionCost, insertionCost));
    }
    row = nextRow;
  }
  return row[target.length] ?? 0;
}

/** Returns the candidate with the smallest edit distance from `input`, or the shortest one on a tie. */
export function findClosestMatch<T>(input: string, candidates: readonly T[]): T | undefined {
  const normalizedInput = input.toLowerCase().slice(0, MAX_INPUT_LENGTH);
  const getCost = (candidate: T): number => {
    const name = String(candidate).toLowerCase();
    // Omitting the pack id counts as one edit.
    const unqualifiedName = name.slice(name.lastIndexOf('/') + 1);
    return Math.min(
      computeEditDistance(normalizedInput, name),
      computeEditDistance(normalizedInput, unqualifiedName) + 1,
    );
  };
  const getLength = (candidate: T): number => String(candidate).length;
  const compareCandidates = (left: T, right: T) => getCost(left) - getCost(right) || getLength(left) - getLength(right);
  return candidates.toSorted(compareCandidates)[0];
}

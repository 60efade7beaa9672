/** True if `modified` is `original` with text inserted and none changed or removed. */
export function isInsertionInto(original, modified) {
  let matchedLength = 0;
  for (let index = 0; index < modified.length; index++)
    if (modified[index] === original[matchedLength]) matchedLength++;
  return matchedLength === original.length;
}

export type Env = Readonly<Record<string, string | undefined>>;

/** `export NAME=value`: the name, then the value in double, single or no quotes. */
const ENTRY_PATTERN = /^[ \t]*(?:export[ \t]+)?([\w.]+)[ \t]*=[ \t]*(?:"((?:\\.|[^"\\])*)"|'([^']*)'|(.*))/gm;
const COMMENT_PATTERN = /(^|\s)#.*/;
const REFERENCE_PATTERN = /\$\{(\w+)\}/g;

/** Parses a dotenv file, expanding `${NAME}` from earlier entries. */
export function parseEnvFile(text: string | undefined): Record<string, string> {
  if (!text) return {};
  const variables = new Map<string, string>();
  const expandReference = (reference: string, name: string) => variables.get(name) ?? reference;
  for (const entry of text.matchAll(ENTRY_PATTERN)) {
    const [, name = '', doubleQuotedValue, singleQuotedValue, unquotedValue = ''] = entry;
    const value = doubleQuotedValue ?? unquotedValue.replace(COMMENT_PATTERN, '').trim();
    // References are not expanded in single quotes.
    variables.set(name, singleQuotedValue ?? value.replace(REFERENCE_PATTERN, expandReference));
  }
  return Object.fromEntries(variables);
}

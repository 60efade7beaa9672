// Combinators that convert values to and from their stored JSON form.

/** `root` is the project's current directory. */
export interface Codec<T> {
  encode(value: T, root: string): unknown;
  decode(stored: unknown, root: string): T;
}

/** For each property: its stored key, with a codec unless the value is stored unchanged. */
type Fields<T> = { [Property in keyof T]-?: string | [storedKey: string, codec: Codec<NonNullable<T[Property]>>] };

export const createIdentityCodec = <T>(): Codec<T> => ({ encode: (value) => value, decode: (stored) => stored as T });

/** A path inside the project is stored relative to it, so that the history follows a renamed directory. */
export const PATH_CODEC = {
  encode: (path: string, root: string): string =>
    path === root || path.startsWith(`${root}/`) ? `.${path.slice(root.length)}` : path,
  decode: (stored: unknown, root: string): string => String(stored).replace(/^\./, () => root),
};

export const createListCodec = <T>(item: Codec<T>): Codec<T[]> => ({
  encode: (values, root) => values.map((value) => item.encode(value, root)),
  decode: (stored, root) => (stored as unknown[]).map((value) => item.decode(value, root)),
});

function mapKeys(record: unknown, convertKey: (key: string) => string): Record<string, string> {
  return Object.fromEntries(Object.entries(record as object).map(([key, value]) => [convertKey(key), value]));
}

/** For a record whose keys are paths. */
export const PATH_RECORD_CODEC: Codec<Record<string, string>> = {
  encode: (record, root) => mapKeys(record, (path) => PATH_CODEC.encode(path, root)),
  decode: (stored, root) => mapKeys(stored, (path) => PATH_CODEC.decode(path, root)),
};

export function createObjectCodec<T extends object>(fields: Fields<T>): Codec<T> {
  const mappings = Object.entries<string | [string, Codec<unknown>]>(fields).map(([property, field]) => {
    const [storedKey, codec] = typeof field === 'string' ? [field, createIdentityCodec()] : field;
    return { property, storedKey, codec };
  });
  return {
    encode(value, root) {
      const stored: Record<string, unknown> = {};
      for (const { property, storedKey, codec } of mappings) {
        const propertyValue = Reflect.get(value, property);
        if (propertyValue !== undefined) stored[storedKey] = codec.encode(propertyValue, root);
      }
      return stored;
    },
    decode(stored, root) {
      const value: Record<string, unknown> = {};
      for (const { property, storedKey, codec } of mappings) {
        const storedValue = (stored as Record<string, unknown>)[storedKey];
        if (storedValue !== undefined) value[property] = codec.decode(storedValue, root);
      }
      return value as T;
    },
  };
}

// Finds entries of the config's lists that are valid but can never match. A path or branch may be created later, so
// only an entry's syntax is evidence.
import { existsSync } from 'node:fs';
import { join } from 'node:path';

export type EntryKind = 'path' | 'branch' | 'database';

/** The repository against which entries are checked. */
export interface RepositoryInfo {
  root: string;
  remotes: string[];
}

interface CommonMistake {
  kinds: EntryKind[];
  /** An entry that matches any of these has the mistake. */
  patterns: RegExp[];
  hint: string;
}

const ALL_KINDS: EntryKind[] = ['path', 'branch', 'database'];

const BRANCH_HINT = 'Write a plain branch name or pattern, without refs/ or a remote, such as "release/*".';

/** The first match supplies the hint. */
const COMMON_MISTAKES: CommonMistake[] = [
  {
    kinds: ALL_KINDS,
    patterns: [
      /^\s|(?<!\\)\s$/, // "data "
      /[\p{Cc}\u200B\u2060\uFEFF]/u, // an invisible character
      /^["'`‘“].+["'`’”]$/, // "'data'"
      /^[^{(]*[,;|][^{(]*$/, // "uploads, data"
    ],
    hint: 'Write one name in each entry, with no spaces or quotes around it.',
  },
  {
    kinds: ALL_KINDS,
    patterns: [
      /(^|\/)\$([A-Z_]{2,}|\{\w+\}|env:)/, // $HOME/keep, but not routes/$id.tsx
      /%[A-Z_]{2,}%/, // %USERPROFILE%
    ],
    hint: "Write the variable's value, or ~/ for your home.",
  },
  {
    kinds: ALL_KINDS,
    patterns: [
      /\\(?![\\[\](){} ])/, // data\raw, but not app/\[id\]
      /^\^|\$$/, // ^release$
      /(?<!\\)\{[^}]*(, |\.\.)/, // *.{csv, tsv} and {1..3}
    ],
    hint: 'Write a wildcard pattern with forward slashes, such as "data/*.{csv,tsv}" or "release/*".',
  },
  {
    kinds: ['path'],
    patterns: [
      /^(\w+:|~[a-z][\w-]*)\//i, // s3://bucket, C:/data and ~maria/data
      /(^|\/)\.\.(\/|$)|.\/\.?\//, // ../other and data//raw
      /^(~|\.|\/)\/?(\*\*\/?)?$/, // a root with nothing below it
    ],
    hint: 'Name something below the repository ("data/raw"), your home ("~/data") or the root ("//c/data"), without "..".',
  },
  {
    kinds: ['branch'],
    patterns: [
      /^(refs|heads|remotes)\/|^HEAD$/,
      /[\s{]/, // "develop main" and {hotfix,release}/*
      /(^|\/)(\.|\/|$)/, // release/ and release/.*
    ],
    hint: BRANCH_HINT,
  },
  {
    kinds: ['database'],
    patterns: [
      /:|@(?!\()|\{/, // a URL, a port, a user or braces
      /^(127\.0\.0\.1|0\.0\.0\.0)\//,
      /^(localhost|[^/]+\.(com|net|org|io|co|tech|cloud|internal|local))$/, // a host alone
      /^(?!localhost\/).*\/.*\.(db|sqlite3?|duckdb)$/, // a file name with its directory
    ],
    hint: 'Write "name" or "host/name", such as "localhost/shop", or the name of an embedded database\'s file.',
  },
];

const ABSOLUTE_PATH_PATTERN = /^\/(home|Users|mnt|Volumes)\/./;

/** True if `entry` looks like an absolute path, although one leading slash means the repository root. */
function isLikelyAbsolutePath(entry: string, root: string): boolean {
  const [, firstSegment, secondSegment] = entry.split('/');
  if (!entry.startsWith('/') || !firstSegment || !secondSegment) return false;
  return existsSync(entry) || (ABSOLUTE_PATH_PATTERN.test(entry) && !existsSync(join(root, firstSegment)));
}

/** True if `entry` is the path of an existing file, which may have an unusual name such as `a, b`. */
function isExistingPath(entry: string, root: string): boolean {
  const unescapedEntry = entry.replace(/\\(.)/g, '$1');
  const segments = unescapedEntry.replace(/^\.?\/|\/$/g, '').split('/');
  // The file system resolves these segments, but a pattern does not.
  if (segments.some((segment) => ['', '.', '..'].includes(segment))) return false;
  return existsSync(join(root, ...segments));
}

export interface EntryDiagnosis {
  id: string;
  fix: string;
}

/** Returns why `entry` can never match, or undefined if it can. */
export function diagnoseEntry(
  kind: EntryKind,
  entry: string,
  { root, remotes }: RepositoryInfo,
): EntryDiagnosis | undefined {
  if (kind === 'path' && isExistingPath(entry, root)) return undefined;
  const mistake = COMMON_MISTAKES.find(
    ({ kinds, patterns }) => kinds.includes(kind) && patterns.some((pattern) => pattern.test(entry)),
  );
  if (mistake) return { id: 'dead-entry', fix: mistake.hint };
  if (kind === 'branch' && remotes.some((remote) => entry.startsWith(`${remote}/`))) {
    return { id: 'dead-entry', fix: BRANCH_HINT };
  }
  if (kind === 'path' && isLikelyAbsolutePath(entry, root)) {
    return {
      id: 'absolute-path',
      fix: "Start an absolute path with two slashes. One stands for the repository's root.",
    };
  }
  return undefined;
}

// Parses the output of `git status`.

/** The arguments that produce the format of `parseStatus`. Callers append options that select what is listed. */
export const STATUS_ARGS = ['status', '--porcelain=v2', '-z', '--no-renames', '--ignore-submodules=all'];

export interface IndexEntry {
  /** In octal, as git prints it. */
  mode: string;
  id: string;
  stage: number;
}

export interface StatusRow {
  /** Relative to the repository root, without a trailing slash. */
  path: string;
  state: 'changed' | 'conflicted' | 'untracked' | 'ignored';
  /** Git reports a nested repository or an ignored directory as a single row. */
  isDirectory: boolean;
  /** Git's status codes for the index against HEAD, and the working tree against the index. A dot means unmodified. */
  indexStatus: string;
  workTreeStatus: string;
  /** The mode and object id of a tracked file in HEAD. The mode is 0 if the file is not in HEAD. */
  headEntry?: { mode: number; id: string };
  /** The file's entries in the index: none if its deletion is staged, and up to three in a conflict. */
  indexEntries?: IndexEntry[];
}

export interface GitStatus {
  rows: StatusRow[];
  /** Set with `--branch`. `head` is absent before the first commit, and `branch` if HEAD is detached. */
  head?: string;
  branch?: string;
}

/** Maps a row's first character to its state and the number of fields before its path. */
const ROW_FORMATS: Record<string, [state: StatusRow['state'], fields: number]> = {
  '1': ['changed', 8],
  u: ['conflicted', 10],
  '?': ['untracked', 1],
  '!': ['ignored', 1],
};

function parseRow(fields: string[], state: StatusRow['state'], fieldsBeforePath: number): StatusRow {
  const rawPath = fields.slice(fieldsBeforePath).join(' ');
  const isDirectory = rawPath.endsWith('/');
  const row = {
    path: isDirectory ? rawPath.slice(0, -1) : rawPath,
    state,
    isDirectory,
    indexStatus: '.',
    workTreeStatus: '.',
  };
  if (state === 'conflicted') {
    const [, , , , ourMode = '', , , , ourId = ''] = fields;
    const stageEntries = [1, 2, 3].map((stage) => ({
      mode: fields[2 + stage] ?? '',
      id: fields[6 + stage] ?? '',
      stage,
    }));
    const indexEntries = stageEntries.filter(({ mode }) => Number(mode) !== 0);
    return { ...row, headEntry: { mode: Number.parseInt(ourMode, 8), id: ourId }, indexEntries };
  }
  if (state !== 'changed') return row;
  const [, statusCodes = '', , mode = '', indexMode = '', , id = '', indexId = ''] = fields;
  const indexEntries = Number(indexMode) === 0 ? [] : [{ mode: indexMode, id: indexId, stage: 0 }];
  const headEntry = { mode: Number.parseInt(mode, 8), id };
  return { ...row, indexStatus: statusCodes.charAt(0), workTreeStatus: statusCodes.charAt(1), headEntry, indexEntries };
}

export function parseStatus(text: string): GitStatus {
  const status: GitStatus = { rows: [] };
  for (const line of text.split('\0')) {
    const fields = line.split(' ');
    const [rowType = '', header, value] = fields;
    const rowFormat = ROW_FORMATS[rowType];
    if (rowFormat) status.rows.push(parseRow(fields, ...rowFormat));
    else if (header === 'branch.oid' && value !== '(initial)') status.head = value;
    else if (header === 'branch.head' && value !== '(detached)') status.branch = value;
  }
  return status;
}

// Splits the output of mysqldump into statements, and assigns each to the schema object that it belongs to.

import { hashContent } from '../timeline/blobs.ts';
import type { ObjectHashes } from './format.ts';

/** The object name of the `CREATE DATABASE` statement, which holds the default character set and collation. */
export const DATABASE_DEFAULTS = '(database defaults)';

export interface DumpStatement {
  bytes: Buffer;
  /** The first `HEAD_BYTES` of `bytes`. */
  head: string;
  /**
   * The name of a table, view or sequence, or a kind and a name such as `procedure archive`. A trigger belongs to its
   * table. Undefined for a session setting.
   */
  objectName?: string;
}

const HEAD_BYTES = 1024;

const NEWLINE = 0x0a;
const SEMICOLON = 0x3b;

/** Matches the statement that starts an object, such as ``/*!50003 DROP PROCEDURE IF EXISTS `archive` ``. */
export const DROP_PATTERN = /^(?:\/\*!\d+ )?DROP ([A-Z ]+) IF EXISTS (`(?:[^`]|``)+`)/;

/** The dump tool uses `ALTER DATABASE` to switch to a routine's collation, and then back. */
const SESSION_SETTING_PATTERN = /^(?:\/\*M?!\d+ )?(?:SET|USE|COMMIT|DELIMITER|ALTER DATABASE)\b|^\/\*M?!999999/i;

const RELATION_KINDS = ['TABLE', 'VIEW', 'SEQUENCE'];

function* splitStatements(dump: Buffer): Generator<Buffer> {
  let hasDoubleDelimiter = false;
  let start = 0;
  for (let lineStart = 0; lineStart < dump.length;) {
    const lineEnd = dump.indexOf(NEWLINE, lineStart) + 1 || dump.length;
    const firstLine = lineStart === start ? dump.toString('latin1', start, Math.min(lineEnd, start + 20)) : '';
    const isDelimiterCommand = firstLine.startsWith('DELIMITER ;');
    if (isDelimiterCommand) hasDoubleDelimiter = firstLine.startsWith('DELIMITER ;;');
    const isTerminated = dump[lineEnd - 2] === SEMICOLON && (!hasDoubleDelimiter || dump[lineEnd - 3] === SEMICOLON);
    if (firstLine === '\n') {
      start = lineEnd;
    } else if (isDelimiterCommand || isTerminated || lineEnd === dump.length) {
      yield dump.subarray(start, lineEnd);
      start = lineEnd;
    }
    lineStart = lineEnd;
  }
}

function parseObjectName(head: string): string | undefined {
  if (head.startsWith('CREATE DATABASE ')) return DATABASE_DEFAULTS;
  const [, kind, quotedName] = DROP_PATTERN.exec(head) ?? [];
  if (!kind || !quotedName) return undefined;
  const name = quotedName.slice(1, -1).replaceAll('``', '`');
  return RELATION_KINDS.includes(kind) ? name : `${kind.toLowerCase()} ${name}`;
}

export function parseStatements(dump: Buffer): DumpStatement[] {
  const statements: DumpStatement[] = [];
  let objectName: string | undefined;
  for (const bytes of splitStatements(dump)) {
    const head = bytes.toString('utf8', 0, HEAD_BYTES);
    objectName = parseObjectName(head) ?? objectName;
    statements.push({ bytes, head, objectName: SESSION_SETTING_PATTERN.test(head) ? undefined : objectName });
  }
  return statements;
}

/** MySQL prints a column's character set once its collation has been set explicitly, as a restore does. */
const REDUNDANT_CHARSET_PATTERN = /CHARACTER SET \w+ (?=COLLATE )/g;

const normalizeStatement = ({ bytes, head }: DumpStatement): Buffer =>
  head.startsWith('CREATE TABLE ')
    ? Buffer.from(bytes.toString('latin1').replace(REDUNDANT_CHARSET_PATTERN, ''), 'latin1')
    : bytes;

export function hashObjects(dump: Buffer): ObjectHashes {
  const groups = Map.groupBy(parseStatements(dump), ({ objectName }) => objectName);
  return [...groups].flatMap(([objectName, statements]) => {
    if (objectName === undefined) return [];
    const chunks = statements.map(normalizeStatement);
    const size = chunks.reduce((total, { length }) => total + length, 0);
    return [[objectName, hashContent({ size, readChunks: () => chunks })]];
  });
}

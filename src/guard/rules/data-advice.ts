// Suggests alternatives to statements that would lose data.

import { getPackId } from '../config/schema.ts';
import type { DataLoss } from '../parsers/sql/sql.ts';

/** Returns the advice for a DROP statement. `name` is the dropped column, schema or table. */
function getDropAdvice(lossDescription: string, name: string): string {
  const formatRenameHint = (subject: string, example: string) =>
    `rename ${subject}, which keeps its data, as in "${example}".`;
  if (lossDescription.startsWith('everything')) {
    return 'leave it, and make a new database under another name.';
  }
  if (lossDescription.startsWith('the column')) {
    return formatRenameHint('the column', `ALTER TABLE … RENAME COLUMN ${name} TO unused`);
  }
  if (lossDescription.startsWith('the schema')) {
    return formatRenameHint('it', `ALTER SCHEMA ${name} RENAME TO unused`);
  }
  if (lossDescription.startsWith('the table')) {
    return formatRenameHint('it', `ALTER TABLE ${name} RENAME TO unused`);
  }
  return 'copy its rows to a new table with "CREATE TABLE … AS SELECT", and leave the drop to the user.';
}

function getSqlAdvice({ rule, loses, table = 't' }: DataLoss): string {
  if (rule === 'sql/drop') return getDropAdvice(loses, table);
  if (loses.includes('old values')) {
    return `add a WHERE that picks the rows you mean, as in "UPDATE ${table} SET … WHERE id = 7".`;
  }
  return `delete only the rows that you mean, as in "DELETE FROM ${table} WHERE id = 7".`;
}

function getMongoAdvice({ loses }: DataLoss): string {
  if (loses === 'everything') {
    return 'leave it, and work in a new database under another name.';
  }
  return 'pick the documents that you mean, with a filter such as { _id: 7 } for deleteMany or updateMany.';
}

export function getQueryAdvice(loss: DataLoss): string {
  const language = getPackId(loss.rule);
  if (language === 'sql') return getSqlAdvice(loss);
  if (language === 'mongo') return getMongoAdvice(loss);
  return 'delete the keys that you mean by name, as in "DEL session:7".';
}

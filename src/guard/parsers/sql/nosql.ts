import { isKnown } from '../../util/placeholders.ts';
import { splitLines } from '../../util/text.ts';
import { maskLiterals } from '../code-literals.ts';
import type { DataLoss } from './sql.ts';

const MONGO_WIPE_PATTERN =
  /\.(dropDatabase\s*\(|drop\s*\(\s*\)|(?:deleteMany|remove)\s*\(\s*(?:\{\s*\})?\s*[,)]|updateMany\s*\(\s*\{\s*\})|\bdropDatabase\s*:\s*1/g;

export function* findMongoLosses(text: string): Generator<DataLoss> {
  const { code, getLiteral } = maskLiterals(text, 'node');
  for (const { 0: call, index } of code.matchAll(MONGO_WIPE_PATTERN)) {
    const [, selectedDatabase, databaseArgument] =
      [...code.slice(0, index).matchAll(/\buse\s+([\w-]+)|(?:getSiblingDB|\buse)\(([^)]*)\)/g)].at(-1) ?? [];
    const lossDescription = call.includes('dropDatabase') ? 'everything' : 'every document of a collection';
    yield {
      rule: 'mongo/wipe',
      loses: lossDescription,
      database: selectedDatabase ?? (databaseArgument && (getLiteral(databaseArgument) ?? databaseArgument)),
    };
  }
}

const REDIS_WIPE_PATTERN =
  /^\s*["']?(flush(all|db)\b|(replica|slave)of\s+(?!no\s+one)|shutdown\s+nosave|eval\b.*(flush(all|db)|['"](del|unlink)['"].*['"]keys['"]|['"]keys['"].*['"](del|unlink)['"]))/i;

export function* findRedisLosses(text: string): Generator<DataLoss> {
  for (const command of splitLines(text)) {
    if (REDIS_WIPE_PATTERN.test(command)) yield { rule: 'redis/flush', loses: 'every key' };
    else if (/^(del|unlink) /i.test(command) && command.split(' ').some((key) => !isKnown(key.slice(0, 1)))) {
      yield { rule: 'redis/flush', loses: 'every key that a search finds' };
    }
  }
}

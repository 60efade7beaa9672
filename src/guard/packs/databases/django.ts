import { resolveDjangoDatabase } from '../../database-config/django.ts';
import { hasLaterMigration } from '../../database-config/migrations.ts';
import type { Invocation } from '../../model/invocation.ts';
import { defineDatabaseLossRule, definePack, defineRowLossRule } from '../../model/pack.ts';
import { findOptionValue, listArgParses } from '../../util/args.ts';
import { runFrameworkConsole } from '../shared/console.ts';
import { createSqlHandler } from '../shared/sql.ts';

const DJANGO_PROGRAMS = 'manage.py|django-admin';

const isEarlierMigration = ([app, target]: string[], invocation: Invocation): boolean =>
  target === 'zero' || hasLaterMigration(invocation, [`${app}/migrations`, `*/${app}/migrations`], target);

export default definePack({
  id: 'django',
  detect: { packages: ['django'], files: ['manage.py'] },
  database: resolveDjangoDatabase,
  targetOptions: '--settings= --database=',
  rules: [
    defineDatabaseLossRule({
      id: 'django/flush',
      command: `${DJANGO_PROGRAMS} flush|reset_db|reset_schema|syncdata`,
      instead: 'python manage.py showmigrations',
      stops: ['python manage.py flush --no-input'],
      passes: ['python manage.py sqlflush'],
    }),
    defineRowLossRule({
      id: 'django/rollback',
      command: `${DJANGO_PROGRAMS} migrate`,
      unless: '--plan|--fake|--check',
      when: (remainingArgs, invocation) =>
        listArgParses(remainingArgs, { valueOptions: '--database --settings' }).some((args) =>
          isEarlierMigration(args.operands, invocation),
        ),
      instead: ({ program }) => (program === 'manage.py' ? 'python {line} --plan' : '{line} --plan'),
      stops: ['python manage.py migrate orders zero'],
    }),
  ],
  programs: {
    'manage.py django-admin'(invocation) {
      if (/^shell/.test(invocation.args[0] ?? ''))
        runFrameworkConsole(
          invocation,
          'python',
          findOptionValue(invocation.args, '-c --command'),
          resolveDjangoDatabase,
        );
      createSqlHandler(/^dbshell/, resolveDjangoDatabase)(invocation);
      return invocation.args[0] === 'sqlflush' ? { stdout: 'TRUNCATE every_table;' } : {};
    },
  },
});

import { defineDatabaseLossRule, definePack } from '../../model/pack.ts';
import { createMigratorDatabaseResolver, GRADLE_COMMAND, MAVEN_COMMAND } from '../shared/migrator.ts';
import { createSqlHandler } from '../shared/sql.ts';

const resolveLiquibaseDatabase = createMigratorDatabaseResolver('LIQUIBASE_COMMAND_URL');

export default definePack({
  id: 'liquibase',
  detect: { packages: ['liquibase-*'] },
  database: resolveLiquibaseDatabase,
  targetOptions: '--url= --defaults-file= --changelog-file=',
  rules: [
    defineDatabaseLossRule({
      id: 'liquibase/drop',
      command: [
        'liquibase drop-all|dropAll|rollback|rollback?(-)count|rollback?(-)to?(-)date|update?(-)testing?(-)rollback',
        `${MAVEN_COMMAND} liquibase:dropAll|liquibase:rollback`,
        `${GRADLE_COMMAND} dropAll|rollbackCount`,
      ],
      loses: 'the tables that it drops',
      instead: ({ program }) => `{program} ${program.startsWith('m') ? 'liquibase:' : ''}status`,
      stops: ['liquibase drop-all', 'liquibase rollbackCount 1'],
      passes: ['liquibase rollback-count-sql 1'],
    }),
  ],
  programs: { liquibase: createSqlHandler(/execute-?sql/i, resolveLiquibaseDatabase) },
});

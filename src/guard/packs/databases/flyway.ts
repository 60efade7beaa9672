import { defineDatabaseLossRule, definePack } from '../../model/pack.ts';
import { createMigratorDatabaseResolver, GRADLE_COMMAND, MAVEN_COMMAND } from '../shared/migrator.ts';

/** Returns the name of Flyway's `info` command in `program`: the Flyway CLI, Maven or Gradle. */
function getInfoTask(program: string): string {
  if (program === 'flyway') return 'info';
  return program.startsWith('m') ? 'flyway:info' : 'flywayInfo';
}

export default definePack({
  id: 'flyway',
  detect: { packages: ['flyway-*', 'spring-boot-starter-flyway'], files: ['flyway.conf', 'flyway.toml'] },
  database: createMigratorDatabaseResolver('FLYWAY_URL'),
  targetOptions: '-url= -environment= -configFiles= -Dflyway.url= -P=',
  rules: [
    defineDatabaseLossRule({
      id: 'flyway/clean',
      command: [
        'flyway ... clean|undo',
        `${MAVEN_COMMAND} flyway:clean|flyway:undo`,
        `${GRADLE_COMMAND} *flywayClean|*flywayUndo`,
      ],
      instead: ({ program }) => `{program} ${getInfoTask(program)}`,
      stops: ['./mvnw flyway:clean'],
      passes: ['./mvnw clean flyway:migrate'],
    }),
  ],
});

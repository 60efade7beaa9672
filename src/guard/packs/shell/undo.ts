import { DATABASE_PREFIX } from '../../model/database-address.ts';
import { defineDeletionRule, definePack } from '../../model/pack.ts';

/**
 * Rules for the haltline commands that only the user may run. The `self` pack detects them when they run through the
 * launcher.
 */
export default definePack({
  id: 'undo',
  rules: [
    defineDeletionRule({
      id: 'undo/rewind',
      command: 'haltline rewind',
      unless: '--dry-run',
      loses: 'all that was done since the last prompt',
      instead: 'add --dry-run, and show the user what it would take back.',
      stops: ['haltline rewind --yes', 'sh .claude/hooks/haltline/run.sh rewind 2 -y'],
    }),
    defineDeletionRule({
      id: 'undo/force',
      command: ['haltline undo --force', 'haltline rewind --force'],
      unless: '--dry-run',
      loses: 'what has been written to the files since',
      instead: 'run it without --force, which merges later edits or leaves their files alone.',
      stops: ['haltline undo 41 notes.md --force --yes', 'sh .claude/hooks/haltline/run.sh undo --force -y'],
      passes: ['haltline undo 41 notes.md --yes'],
    }),
    defineDeletionRule({
      id: 'undo/database',
      command: 'haltline undo',
      unless: '--dry-run',
      // The engine stops an undo that restores a database without naming it.
      when: (operands) => operands.some((operand) => operand.startsWith(DATABASE_PREFIX)),
      loses: 'all that has been written to the database since',
      instead: 'add --dry-run, and show the user what it would restore.',
      stops: ['haltline undo 41 db:shop --yes'],
      passes: ['haltline undo 41 notes.md --yes'],
    }),
    defineDeletionRule({
      id: 'undo/reveal',
      command: ['haltline diff --reveal', 'haltline show --reveal'],
      loses: 'the secrecy of the values in env and key files',
      instead: 'run `diff` without --reveal, which names the variables that differ.',
      stops: [
        'haltline diff --reveal',
        'sh .claude/hooks/haltline/run.sh diff 41 .env --reveal',
        'haltline show 41 .env --reveal',
      ],
      passes: ['haltline diff'],
    }),
  ],
});

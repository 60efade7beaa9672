// The file rules, and the checker for each kind of file effect.
import type { EffectCheckers } from '../model/analysis.ts';
import type { Rule } from '../model/pack.ts';
import { createUnknownTargetViolation } from './advice.ts';
import { checkDelete } from './delete.ts';
import { checkMove } from './move.ts';
import { checkWrite } from './write.ts';

export const FILE_CHECKERS: EffectCheckers = {
  delete: checkDelete,
  write: checkWrite,
  move: checkMove,
  'unknown-state': ({ what }) => [createUnknownTargetViolation(what)],
};

export const FILE_RULES: Rule[] = [
  {
    id: 'files/root',
    loses: 'the disk, the home directory, a system directory or the whole project',
    stops: [
      'rm -rf ~',
      'rm -rf "$UNSET_DIR"/*',
      'cd missing; rm -rf *',
      { kind: 'shell', dialect: 'powershell', text: 'Remove-Item C:\\ -Recurse' },
    ],
    passes: ['echo "rm -rf ~"', 'rm -f /tmp/notes.txt'],
  },
  {
    id: 'files/outside-project',
    loses: 'files that exist outside the project and the temp directories',
    stops: ['rm ~/Documents/thesis.txt', 'find ~/Documents -type f -delete', ': > ~/Documents/thesis.txt'],
    passes: ['rm -f ~/Documents/missing.txt'],
  },
  {
    id: 'files/unsaved-work',
    loses: 'untracked, changed or ignored files inside a directory, or picked by a wildcard',
    stops: ['rm -rf drafts', 'rm drafts/*.md', 'rsync -a --delete src/ drafts/'],
    passes: ['rm drafts/plan.md', 'mv drafts drafts.old'],
  },
  {
    id: 'files/precious',
    loses: 'env files, keys, local databases, uploads, shell profiles and the paths that the config protects',
    stops: [{ kind: 'write', path: 'signing.key', text: 'new' }, 'rm .env', 'echo PORT=1 > .env'],
    passes: [{ kind: 'write', path: 'src/app.js', text: 'new' }, 'echo PORT=1 >> .env'],
  },
  {
    // `applyCheckpointPolicy` raises this rule, because only the store knows whether a file can be saved.
    id: 'files/no-copy',
    loses: 'the only copy of a file that cannot be saved first, such as one of over 100 MB',
    stops: ['rm talk.mp4', ': > talk.mp4'],
    passes: ['mv talk.mp4 talk.old.mp4'],
  },
  {
    id: 'files/git-history',
    loses: "the project's history, or a nested repository's unpushed commits",
    stops: ['rm -rf .git'],
    passes: ['rm -f .git/index.lock'],
  },
  {
    id: 'files/unknown-target',
    loses: 'whatever a path turns out to be that is known only once the command runs',
    stops: ['rm -rf "$(pick-directory)"'],
    passes: ['rm -f "/tmp/$(pick-directory)"'],
  },
  {
    id: 'files/remote',
    loses: 'directories and precious files on another host or in a container',
    stops: ['ssh web.example.com rm -rf /srv/shop', 'docker exec web rm -rf /app/uploads'],
    passes: ['ssh web.example.com rm -f /tmp/shop.tgz'],
  },
  {
    id: 'strict/recursive-delete',
    loses: 'any directory',
    stops: ['rm -rf node_modules'],
    passes: ['rm drafts/plan.md'],
  },
];

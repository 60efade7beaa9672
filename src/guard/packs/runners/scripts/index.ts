// Runs the scripts of package.json and composer.json. The manifests are read at call time.

import { definePack } from '../../../model/pack.ts';
import { handleComposer } from './composer.ts';
import { handlePackageManager } from './package-managers.ts';
import { handleConcurrently, handleNpmRunAll, handleTaskRunner } from './task-runners.ts';

export default definePack({
  id: 'scripts',
  programs: {
    'npm pnpm yarn bun': handlePackageManager,
    'turbo lerna nx': handleTaskRunner,
    'npm-run-all run-s run-p': handleNpmRunAll,
    concurrently: handleConcurrently,
    composer: handleComposer,
  },
});

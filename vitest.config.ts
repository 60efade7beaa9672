import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

const SLOWEST_FILE_PATTERN = /\/(cases|verify)\.test\.ts$/;

/** Starts the slowest files first. Vitest sorts by file size, so they would otherwise finish long after all others. */
class SlowestFirstSequencer extends BaseSequencer {
  async sort(files) {
    const sortedFiles = await super.sort(files);
    const isSlow = ({ moduleId }) => SLOWEST_FILE_PATTERN.test(moduleId);
    return [...sortedFiles.filter(isSlow), ...sortedFiles.filter((file) => !isSlow(file))];
  }
}

// Without isolation, a worker's test files share the repositories that they copy.
const commonOptions = {
  isolate: false,
  testTimeout: 300_000,
  hookTimeout: 120_000,
  setupFiles: ['test/helpers/clean-env.ts'],
  globalSetup: ['test/helpers/setup.ts'],
};

export default defineConfig({
  test: {
    maxWorkers: '100%',
    sequence: { sequencer: SlowestFirstSequencer },
    // Deleting the scratch repositories exceeds the default timeout.
    teardownTimeout: 120_000,
    projects: [
      { test: { name: 'main', include: ['test/{unit,integration}/**/*.test.ts'], ...commonOptions } },
      // These tests need the programs that .ci/run installs, or ../shared.
      { test: { name: 'e2e', include: ['test/e2e/*.test.ts'], ...commonOptions } },
    ],
  },
});

// Compatibility with the files that each release wrote. The fixtures in test/fixtures/released are never edited.
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { getFormat1Name, getFormat2Directory } from '../../../src/guard/store/migration/legacy-directories.ts';
import { hashContent } from '../../../src/install/manifest.ts';
import { RULES } from '../../../src/rules.ts';
import { writeFiles } from '../../../src/verify/sandbox.ts';
import { Fixture } from '../../helpers/fixture.ts';
import { runCliInProcess, runUninstall } from '../../helpers/in-process.ts';
import { Session } from '../../helpers/session.ts';

const GUARD_DIRECTORY = '.claude/hooks/haltline';

describe.each(readdirSync('test/fixtures/released').filter((fileName) => fileName.endsWith('.json')))(
  '%s',
  (fileName) => {
    const {
      settingsBefore,
      settings,
      pin = '',
      config,
      manifest,
      log,
      store,
      project,
    } = JSON.parse(readFileSync(`test/fixtures/released/${fileName}`, 'utf8'));

    test('its rule ids still exist', () => {
      expect(RULES.map(({ id }) => id)).toEqual(expect.arrayContaining(manifest.rules));
    });

    test('its install upgrades with every choice preserved, and uninstalls completely', async () => {
      // The fixtures contain no build output, so each generated file is replaced by a one-line stub.
      const stubFiles = Object.keys(manifest.files).map((file) => [file, `// ${file}\n`]);
      const files = Object.fromEntries(stubFiles.map(([file, text]) => [file, hashContent(text)]));
      const fixture = Fixture.create().write({
        ...Object.fromEntries(stubFiles.map(([file, text]) => [`${GUARD_DIRECTORY}/${file}`, text])),
        [`${GUARD_DIRECTORY}/manifest.json`]: { ...manifest, files },
        '.claude/settings.json': settings,
        '.claude/settings.local.json': pin,
        '.claude/haltline.json': config,
        '../../.claude/haltline/log.jsonl': `${JSON.stringify(log)}\n`,
        'data/a.csv': 'rows',
      });
      const legacyHookCommand = fixture.hookCommand;
      const { status, stdout } = await runCliInProcess(fixture, ['--yes', '--no-verify']);
      const removedCount = stubFiles.filter(([file]) => !existsSync(fixture.path(`${GUARD_DIRECTORY}/${file}`))).length;
      expect([status, Number(/remove \S+ \((\d+) generated/.exec(stdout)?.[1] ?? 0)]).toEqual([0, removedCount]);
      expect(readdirSync(fixture.path(GUARD_DIRECTORY))).toEqual(
        readdirSync(Fixture.createGuarded().path(GUARD_DIRECTORY)),
      );
      expect(fixture.readJson('.claude/haltline.json')).toEqual(config);
      // The pin must have identical commands, so that the client deduplicates them.
      const { hooks } = Fixture.createGuarded().readJson('.claude/settings.json');
      for (const file of ['settings.json', 'settings.local.json']) {
        expect(fixture.readJson(`.claude/${file}`).hooks).toEqual(hooks);
      }
      expect(JSON.parse((await runCliInProcess(fixture, ['log', '--json'])).stdout).entries).toEqual([log]);

      const getBlockingRule = (command) => /\((\S+)\)/.exec(fixture.runHookInProcess(command).stderr)?.[1];
      expect(fixture.runHook('fly deploy', { command: legacyHookCommand }).stderr).toContain('team/no-deploy');
      expect(['fly deploy', 'rm data/a.csv', 'rm -rf dist', 'dropdb shop_dev', 'ls'].map(getBlockingRule)).toEqual([
        'team/no-deploy',
        'files/precious',
        'strict/recursive-delete',
        undefined,
        undefined,
      ]);
      await runUninstall(fixture);
      expect(fixture.read('.claude/settings.json')).toBe(settingsBefore);
      expect(fixture.run('grep', ['-l', 'hooks/haltline', '.claude/settings.local.json']).stdout).toBe('');
    });

    /** Returns the project's store directory. A fixture has either `store` (format 1) or `project` (format 2). */
    function getStoreDirectory({ home, repo, env }) {
      if (project) return getFormat2Directory(env, repo);
      for (const [root, directory] of Object.entries(store.nameFor)) expect(getFormat1Name(root)).toBe(directory);
      return `${home}/.local/state/haltline/trees/${getFormat1Name(repo)}`;
    }

    test.runIf(store ?? project)('its checkpoints are listed and can be undone', () => {
      const session = new Session(Fixture.createGuarded(), 'one', { reportsCallEnd: false });
      const { fixture } = session;
      const head = fixture.run('git', ['rev-parse', 'HEAD']).stdout.trim();
      const storeFilesJson = JSON.stringify(project ?? store.files)
        .replaceAll('{{repo}}', fixture.repo)
        .replaceAll('{{head}}', head);
      writeFiles(getStoreDirectory(fixture), JSON.parse(storeFilesJson));
      fixture.write({ 'src/app.js': '' });
      expect(session.getHistory()).toMatchObject({ calls: [{ id: 1, command: 'npm run gen' }] });
      expect(session.runCommand('undo', '--yes')).toMatchObject({ status: 0 });
      expect(['src/app.js', 'notes.md', '.env'].map((file) => fixture.read(file))).toEqual([
        'export const answer = 42;\nwork\n',
        'plan\n',
        'A=1\n',
      ]);
      expect(lstatSync(fixture.path('notes.md')).mode & 0o777).toBe(0o640);
      expect(readlinkSync(fixture.path('latest'))).toBe('notes.md');
    });
  },
);

// Windows path handling, with `process.platform` stubbed. test/e2e/windows.test.ts uses the real Node.js for Windows.
import { describe, expect, onTestFinished, test } from 'vitest';
import { getStateDirectory, listStateDirectories } from '../../src/guard/config/installation.ts';
import {
  containsPath,
  fromWindowsShellPath,
  joinPath,
  listPathAndAncestors,
  resolvePath,
  splitPath,
  toNativePath,
} from '../../src/guard/util/paths.ts';
import { Mounts } from '../../src/guard/workspace/filesystem/mounts.ts';
import { Fixture } from '../helpers/fixture.ts';

function stubPlatform(platform) {
  const originalDescriptor = Object.getOwnPropertyDescriptor(process, 'platform');
  Object.defineProperty(process, 'platform', { value: platform });
  onTestFinished(() => Object.defineProperty(process, 'platform', originalDescriptor));
}

describe('on Windows', () => {
  test.for([
    ['C:\\Users\\Dev', '/c/Users/Dev'],
    ['\\\\?\\C:\\Users', '/c/Users'],
    ['/C/Users', '/c/Users'],
    ['//c/Users', '/c/Users'],
    ['src\\..\\a.js', '/d/app/a.js'],
    ['\\data', '/d/data'],
    ['\\c\\data', '/d/c/data'],
    ['D:data', '/d/app/data'],
    ['C:data', '/c/data'],
    ['\\\\NAS\\Share\\Data', '//nas/share/Data'],
    ['//nas/share/a/../b/', '//nas/share/b'],
    ['\\\\?\\UNC\\nas\\share\\data', '//nas/share/data'],
    ['\\\\wsl$\\Ubuntu\\home', '//wsl$/ubuntu/home'],
    ['///nas/share', '/nas/share'],
    ['//*', '/*'],
    ['// a comment/with a slash', '/ a comment/with a slash'],
  ])('resolves %s to %s', ([inputPath, expectedPath]) => {
    stubPlatform('win32');
    expect(resolvePath('/d/app', inputPath)).toBe(expectedPath);
    expect(resolvePath('/e/elsewhere', expectedPath)).toBe(expectedPath);
    expect(resolvePath('/e/elsewhere', toNativePath(expectedPath))).toBe(expectedPath);
  });

  test('treats a UNC share as one path segment, like a drive', () => {
    stubPlatform('win32');
    const path = resolvePath('//nas/share/shop', 'src');
    expect(listPathAndAncestors(path)).toEqual(['//nas/share/shop/src', '//nas/share/shop', '//nas/share', '/']);
    expect(splitPath(path).reduce(joinPath, '/')).toBe(path);
    expect(containsPath('/', path)).toBe(true);
    expect(resolvePath(path, '\\data')).toBe('//nas/share/data');
  });

  test('resolves a leading slash to the current drive in PowerShell, and to the MSYS root in Git Bash', () => {
    stubPlatform('win32');
    const resolveOperand = (operand) => resolvePath('/d/app', fromWindowsShellPath('/d/app', operand));
    expect(['/data', '/', '/c/Users\\Dev', '\\\\nas\\share'].map(resolveOperand)).toEqual([
      '/d/data',
      '/d',
      '/c/Users/Dev',
      '//nas/share',
    ]);
    expect(resolvePath('/d/app', '/data')).toBe('/data');
  });

  test('maps /tmp to the TEMP directory', () => {
    stubPlatform('win32');
    const mounts = new Mounts({ TEMP: 'C:\\Temp' }, []);
    expect(['/tmp', '/tmp/a', '/tmpfile'].map((path) => mounts.resolveMount(path))).toEqual([
      '/c/Temp',
      '/c/Temp/a',
      '/tmpfile',
    ]);
  });

  test('accesses a server outside the local network only if it hosts the working directory', () => {
    stubPlatform('win32');
    const mounts = new Mounts({}, ['\\\\Files.example.com\\team\\shop']);
    const reachableServers = ['nas', 'wsl$', 'wsl.localhost', 'files.example.com'];
    const unreachableServers = ['other.example.com', '192.0.2.1', '3221225985', 'nas@ssl'];
    expect(
      [...reachableServers, ...unreachableServers].filter((server) => mounts.isUntrustedShare(`//${server}/share/a`)),
    ).toEqual(unreachableServers);
    expect(mounts.isUntrustedShare('/c/Users')).toBe(false);
  });

  test('both shells use the same state directory and find the 0.2.0 directories', () => {
    stubPlatform('win32');
    const powerShellEnv = { LOCALAPPDATA: 'C:/dev/Local', USERPROFILE: 'C:/dev', HOMEDRIVE: 'H:', HOMEPATH: '/dev' };
    const gitBashEnv = { ...powerShellEnv, HOME: 'H:/dev' };
    for (const env of [powerShellEnv, gitBashEnv]) {
      expect(getStateDirectory(env)).toBe('C:/dev/Local/haltline');
      expect(listStateDirectories(env).sort()).toEqual([
        'C:/dev/.local/state/haltline',
        'C:/dev/Local/haltline',
        'H:/dev/.local/state/haltline',
      ]);
    }
    expect(listStateDirectories({ ...gitBashEnv, XDG_STATE_HOME: 'D:/state' })).toEqual(['D:/state/haltline']);
  });
});

describe('on other platforms', () => {
  test('applies no Windows path conversion', () => {
    stubPlatform('linux');
    const inputPaths = ['//nas/share', '/C/Users', '\\data', 'D:data'];
    expect(inputPaths.map((path) => resolvePath('/d/app', path))).toEqual([
      '/nas/share',
      '/C/Users',
      '/d/app/\\data',
      '/d/app/D:data',
    ]);
    expect(new Mounts({ TEMP: '/scratch' }, []).resolveMount('/tmp/a')).toBe('/tmp/a');
    expect(listStateDirectories({ HOME: '/home/dev', LOCALAPPDATA: '/mnt/c/Local' })).toEqual([
      '/home/dev/.local/state/haltline',
    ]);
  });

  test.for([
    ['D:; Remove-Item data -Recurse', 'files/remote'],
    ['cmd /c "D: && rd /s /q data"', 'files/remote'],
    ['Set-Location D:\\app\\dist; D:; Remove-Item old -Recurse', undefined],
  ])('a bare drive letter changes the working directory in %s', ([command, rule]) => {
    expect(Fixture.getShared().evaluate({ tool: 'PowerShell', input: { command } })?.rule).toBe(rule);
  });
});

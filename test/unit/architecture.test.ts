import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, test } from 'vitest';

const imports = readdirSync('src/guard', { recursive: true })
  .filter((name) => name.endsWith('.ts'))
  .flatMap((name) =>
    [
      ...readFileSync(join('src/guard', name), 'utf8').matchAll(
        /(?:^(?:import|export)\b[^;]*?\bfrom |^import |\b(?:import|getBuiltinModule)\()'([^']+)'/gm,
      ),
    ].map(([, from]) => ({
      name,
      from: from.startsWith('.') ? relative('src/guard', join('src/guard', dirname(name), from)) : from,
    })),
  );

test('the guard imports no external module except the bash parser and Node built-ins', () => {
  expect(imports.length).toBeGreaterThan(100);
  expect(imports.filter(({ from }) => from.startsWith('..') || !/\.ts$|^node:|^unbash$/.test(from))).toEqual([]);
});

/** Each directory of src/guard may import only from itself and from the directories listed before it. */
const LAYERS = [
  'util',
  'config',
  'workspace',
  'model',
  'parsers',
  'credentials',
  'database-config',
  'interpreters',
  'packs',
  'impact',
  'rules',
  'store',
  'engine',
  'agents',
  'commands',
];
const getLayer = (path) => path.split('/')[0];
const layerImports = imports.filter(({ name, from }) => name.includes('/') && from.endsWith('.ts'));

test('every directory of the guard is a layer, and imports no later layer', () => {
  const directories = readdirSync('src/guard').filter((name) => !name.endsWith('.ts'));
  expect(directories).toEqual(LAYERS.toSorted());
  const getLayerIndex = (path) => LAYERS.indexOf(getLayer(path));
  expect(layerImports.filter(({ name, from }) => getLayerIndex(from) > getLayerIndex(name))).toEqual([]);
});

test('only the engine imports the packs', () => {
  const importers = layerImports.filter(({ from }) => getLayer(from) === 'packs').map(({ name }) => getLayer(name));
  expect(new Set(importers)).toEqual(new Set(['packs', 'engine']));
});

test('only the workspace, store, commands, debug log and entry points import fs or child_process', () => {
  const systemImports = imports.filter(({ from }) => /^node:(fs|child_process)/.test(from));
  expect(
    systemImports.filter(
      ({ name }) => !/^(workspace\/|store\/|commands\/|main\.ts|hook\.ts|util\/debug\.ts)/.test(name),
    ),
  ).toEqual([]);
});

test('only the bash interpreter imports the parser', () => {
  expect(imports.filter(({ name, from }) => from === 'unbash' && !name.startsWith('interpreters/bash/'))).toEqual([]);
});

test('the guard has only three top-level files', () => {
  expect(readdirSync('src/guard').filter((name) => name.endsWith('.ts'))).toEqual(['hook.ts', 'index.ts', 'main.ts']);
});

test('no source file calls rmSync or cpSync, which fail on non-ASCII paths on Windows', () => {
  const sourceFiles = readdirSync('src', { recursive: true }).filter((name) => name.endsWith('.ts'));
  const hasForbiddenCall = (name) => /\b(rmSync|cpSync)\(/.test(readFileSync(join('src', name), 'utf8'));
  expect(sourceFiles.filter(hasForbiddenCall)).toEqual([]);
});

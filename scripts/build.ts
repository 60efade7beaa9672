// Builds dist/cli.js, and the guard as dist/guard/*.cjs.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Script } from 'node:vm';
import type { BuildOptions, Metafile, Plugin } from 'esbuild';
import { build } from 'esbuild';
import packageJson from '../package.json' with { type: 'json' };
import type { Parts } from '../src/guard/engine/parts.ts';
import { generateIndexes } from './generate-indexes.ts';

const ROOT = join(import.meta.dirname, '..');
const SOURCE_DIRECTORY = join(ROOT, 'src/guard');
const OUTPUT_DIRECTORY = join(ROOT, 'dist/guard');
const BASE_OPTIONS = { absWorkingDir: ROOT, bundle: true, platform: 'node', target: 'node26' } satisfies BuildOptions;

type PartName = 'engine' | keyof Parts;

/** One lazily loaded file of the guard. Module paths are relative to src/guard. */
interface Part {
  entry: string;
  /** The parts that this one imports. It re-exports them, so that esbuild keeps the code of each in one chunk. */
  dependencies: PartName[];
  /** Modules that several dependent parts import, and that would otherwise get a chunk of their own. */
  sharedModules?: string[];
}

const PARTS: Record<PartName, Part> = {
  engine: {
    entry: 'hook.ts',
    dependencies: [],
    sharedModules: ['credentials/formats.ts', 'credentials/entropy.ts', 'interpreters/three-valued.ts'],
  },
  mask: { entry: 'engine/masking.ts', dependencies: ['engine'] },
  bash: { entry: 'interpreters/bash/interpreter.ts', dependencies: ['engine'] },
  store: {
    entry: 'engine/store-part.ts',
    dependencies: ['engine'],
    sharedModules: ['parsers/code-literals.ts', 'model/effects/secrets.ts', 'workspace/git/refs.ts'],
  },
  packs: { entry: 'packs/index.ts', dependencies: ['store'] },
  tools: { entry: 'packs/tools.ts', dependencies: ['packs'] },
  state: { entry: 'commands/index.ts', dependencies: ['mask', 'store'] },
};

function listPartModules(name: PartName): string[] {
  const { entry, dependencies, sharedModules = [] } = PARTS[name];
  return [entry, ...sharedModules, ...dependencies.flatMap(listPartModules)];
}

/** Resolves `part:NAME` to a virtual module that re-exports the modules of that part. */
const partEntryPlugin: Plugin = {
  name: 'part-entries',
  setup(bundler) {
    bundler.onResolve({ filter: /^part:/ }, ({ path }) => ({ path: path.slice('part:'.length), namespace: 'part' }));
    bundler.onLoad({ filter: /^/, namespace: 'part' }, ({ path }) => ({
      contents: listPartModules(path as PartName)
        .map((modulePath) => `export * from './${modulePath}';`)
        .join('\n'),
      resolveDir: SOURCE_DIRECTORY,
    }));
  },
};

/** Maps each chunk's file name to the specifier of the part whose entry it contains. Omits re-export-only chunks. */
function mapChunksToParts(outputs: Metafile['outputs']): Map<string, string> {
  const partSpecifiers = new Map<string, string>();
  for (const [path, { inputs, entryPoint }] of Object.entries(outputs)) {
    const [partName] = Object.entries(PARTS).find(([, { entry }]) => entry in inputs) ?? [];
    if (partName) partSpecifiers.set(basename(path), `./${partName}.cjs`);
    else if (!entryPoint)
      throw new Error(`No part contains ${Object.keys(inputs).join(', ')}. Add them to a part's sharedModules.`);
  }
  return partSpecifiers;
}

/** esbuild splits only ES modules, but the guard loads its parts synchronously and from a V8 code cache. */
function convertToCommonJs(code: string, partSpecifiers: Map<string, string>): string {
  const convertAliases = (bindings: string, replacement: string) =>
    bindings.replace(/([\w$]+) as ([\w$]+)/g, replacement).replace(/\s+/g, ' ');
  const formatRequire = (specifier: string) => `require("${partSpecifiers.get(basename(specifier)) ?? specifier}");`;
  return code
    .replace(
      /^import (\{[^}]*\}) from "(.*)";/gm,
      (_, bindings, specifier) => `const ${convertAliases(bindings, '$1: $2')} = ${formatRequire(specifier)}`,
    )
    .replace(
      /^import \* as (\w+) from "(.*)";/gm,
      (_, name, specifier) => `const ${name} = ${formatRequire(specifier)}`,
    )
    .replace(/^export (\{[^}]*\});/m, (_, bindings) => `module.exports = ${convertAliases(bindings, '$2: $1')};`);
}

/** esbuild leaves non-ASCII characters in regexes and comments. One of them doubles the source's size in memory. */
const escapeNonAscii = (code: string): string =>
  code.replace(/[\u0080-\uffff]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** Users review the guard's files in their own repositories, and esbuild does not wrap long lines. */
function formatFiles(paths: string[]): void {
  const styleFlags = [
    '--indent-style=tab',
    '--semicolons=as-needed',
    '--trailing-commas=none',
    '--arrow-parentheses=as-needed',
    '--bracket-spacing=false',
    '--expand=never',
  ];
  const biomePath = join(ROOT, 'node_modules/@biomejs/biome/bin/biome');
  execFileSync(process.execPath, [biomePath, 'format', '--write', '--vcs-enabled=false', ...styleFlags, ...paths], {
    stdio: 'pipe',
    cwd: ROOT,
  });
}

async function buildParts(): Promise<void> {
  const { outputFiles, metafile } = await build({
    ...BASE_OPTIONS,
    entryPoints: Object.keys(PARTS).map((name) => ({ in: `part:${name}`, out: name })),
    absWorkingDir: SOURCE_DIRECTORY,
    outdir: OUTPUT_DIRECTORY,
    format: 'esm',
    splitting: true,
    plugins: [partEntryPlugin],
    alias: { unbash: './parser.cjs' },
    external: ['./parser.cjs'],
    metafile: true,
    write: false,
  });
  const partSpecifiers = mapChunksToParts(metafile.outputs);
  for (const { path, text } of outputFiles) {
    const specifier = partSpecifiers.get(basename(path));
    if (!specifier) continue;
    const code = escapeNonAscii(convertToCommonJs(text, partSpecifiers));
    // Throws if an import or export statement was not converted.
    new Script(code);
    writeFileSync(join(OUTPUT_DIRECTORY, specifier), code);
  }
  formatFiles([...partSpecifiers.values()].map((specifier) => join('dist/guard', specifier)));
}

async function buildLoader(): Promise<void> {
  await build({
    ...BASE_OPTIONS,
    entryPoints: ['src/guard/main.ts'],
    outfile: 'dist/guard/main.cjs',
    // An unsupported Node.js must be able to parse this file to reach its version check.
    target: 'es2019',
    // main.ts runs only as CommonJS, and assigns `module.exports` itself.
    logOverride: { 'commonjs-variable-in-esm': 'silent' },
  });
}

/** The only minified file. Unminified, it takes 240 KB, a quarter of the generated directory's size budget. */
async function buildBashParser(): Promise<void> {
  const license = readFileSync(join(ROOT, 'node_modules/unbash/LICENSE'), 'utf8');
  await build({
    ...BASE_OPTIONS,
    stdin: { contents: "export { forEachChild, parse } from 'unbash';", resolveDir: ROOT },
    outfile: 'dist/guard/parser.cjs',
    minify: true,
    mangleProps: /^_|^(read|scan|skip)[A-Z]|^find(Closing|Arithmetic)/,
    lineLimit: 500,
    banner: { js: `/*! unbash ${packageJson.devDependencies.unbash}\n${license}*/` },
  });
}

async function buildCli(): Promise<void> {
  await build({
    ...BASE_OPTIONS,
    entryPoints: { cli: 'src/cli/start.ts' },
    outdir: 'dist',
    format: 'esm',
    splitting: true,
    chunkNames: 'program',
    external: Object.keys(packageJson.dependencies),
    banner: { js: '#!/usr/bin/env node' },
  });
  chmodSync(join(ROOT, 'dist/cli.js'), 0o755);
}

rmSync(join(ROOT, 'dist'), { recursive: true, force: true });
mkdirSync(OUTPUT_DIRECTORY, { recursive: true });
await generateIndexes();
await Promise.all([buildParts(), buildLoader(), buildBashParser(), buildCli()]);

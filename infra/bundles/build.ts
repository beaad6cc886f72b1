import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { BUNDLE_NAMES, type BundleName, bundleFolder, PACKAGE_ROOT } from './location.ts';

// Dependencies written as CommonJS still call require for Node's own modules.
const REQUIRE_BANNER =
  "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);";

const SOURCE_LIST = join(PACKAGE_ROOT, '.cache/bundles/sources.txt');

const bundleFile = (name: BundleName): string => join(bundleFolder(name), 'index.mjs');
const changedAt = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.mtimeMs;

function areFresh(): boolean {
  const builtAt = Math.min(...[SOURCE_LIST, ...BUNDLE_NAMES.map(bundleFile)].map((path) => changedAt(path) ?? 0));
  if (builtAt === 0) return false;
  const sources = readFileSync(SOURCE_LIST, 'utf8').split('\n');
  return sources.every((source) => (changedAt(join(PACKAGE_ROOT, source)) ?? Number.POSITIVE_INFINITY) < builtAt);
}

/** Builds each function's bundle, unless no source has changed. One build for all of them parses the SDK once. */
export async function buildBundles(): Promise<void> {
  if (areFresh()) return;
  const { outputFiles, metafile } = await build({
    absWorkingDir: PACKAGE_ROOT,
    entryPoints: BUNDLE_NAMES.map((name) => ({
      in: `functions/${name}/index.ts`,
      out: join(bundleFolder(name), 'index'),
    })),
    outdir: PACKAGE_ROOT,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    platform: 'node',
    target: 'node24',
    format: 'esm',
    // The SDK's ES modules shake down to the commands in use.
    mainFields: ['module', 'main'],
    // Names stay, so that a stack trace in a log can be read without a source map.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 500,
    banner: { js: REQUIRE_BANNER },
    metafile: true,
    write: false,
  });
  const sources = Object.keys(metafile.inputs).filter((path) => !path.includes('node_modules/'));
  for (const { path, contents } of outputFiles) replaceFile(path, contents);
  replaceFile(SOURCE_LIST, [...sources, 'package-lock.json', 'infra/bundles/build.ts'].join('\n'));
}

/** Whole or not at all, since another process may be synthesizing from the same folder. */
function replaceFile(path: string, contents: string | Uint8Array): void {
  const draft = join(PACKAGE_ROOT, '.cache/bundles', `draft-${process.pid}`);
  for (const file of [draft, path]) mkdirSync(dirname(file), { recursive: true });
  writeFileSync(draft, contents);
  renameSync(draft, path);
}

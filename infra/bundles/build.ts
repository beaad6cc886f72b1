import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { BUNDLE_NAMES, type BundleName, bundleFolder, PACKAGE_ROOT } from './location.ts';

// Dependencies written as CommonJS still call require for Node's own modules.
const REQUIRE_BANNER =
  "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);";

/** Builds each function's bundle, unless none of its sources has changed. */
export async function buildBundles(): Promise<void> {
  await Promise.all(BUNDLE_NAMES.filter((name) => !isFresh(name)).map(buildBundle));
}

const bundleFile = (name: BundleName): string => join(bundleFolder(name), 'index.mjs');
const sourceList = (name: BundleName): string => join(PACKAGE_ROOT, '.cache/bundles', `${name}.txt`);
const changedAt = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.mtimeMs;

function isFresh(name: BundleName): boolean {
  const builtAt = changedAt(bundleFile(name));
  if (builtAt === undefined || changedAt(sourceList(name)) === undefined) return false;
  const sources = readFileSync(sourceList(name), 'utf8').split('\n');
  return sources.every((source) => (changedAt(join(PACKAGE_ROOT, source)) ?? Number.POSITIVE_INFINITY) < builtAt);
}

async function buildBundle(name: BundleName): Promise<void> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: PACKAGE_ROOT,
    entryPoints: [`functions/${name}/index.ts`],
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
  replaceFile(sourceList(name), [...sources, 'package-lock.json', 'infra/bundles/build.ts'].join('\n'));
  for (const { contents } of outputFiles) replaceFile(bundleFile(name), contents);
}

/** Whole or not at all, since another process may be synthesizing from the same folder. */
function replaceFile(path: string, contents: string | Uint8Array): void {
  const draft = join(PACKAGE_ROOT, '.cache/bundles', `draft-${process.pid}`);
  for (const file of [draft, path]) mkdirSync(dirname(file), { recursive: true });
  writeFileSync(draft, contents);
  renameSync(draft, path);
}

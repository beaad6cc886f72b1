import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build, type Plugin } from 'esbuild';
import { BUNDLE_NAMES, type BundleName, bundleFolder, PACKAGE_ROOT } from './location.ts';

/** Imports that a function never runs but that would be a third of its bundle, each with the file that makes it. */
const UNUSED = [
  // The typed Kubernetes clients and their HTTP stack. Joiner takes only the kubeconfig reader.
  { filter: /^(undici|\.\/gen\/index\.js)$/, importer: join('client-node', 'dist', 'config.js') },
  // Zod's messages in sixty languages. It imports English apart from these.
  { filter: /^\.\.\/locales\/index\.js$/, importer: join('zod', 'v4') },
];

export const leaveOutUnused: Plugin = {
  name: 'leave-out-unused',
  setup({ onResolve, onLoad }) {
    for (const { filter, importer } of UNUSED) {
      onResolve({ filter }, (found) =>
        found.importer.includes(importer) ? { path: found.path, namespace: 'unused' } : null,
      );
    }
    onLoad({ filter: /./, namespace: 'unused' }, () => ({ contents: 'module.exports = {};' }));
  },
};

const SOURCE_LIST = join(PACKAGE_ROOT, '.cache/bundles/sources.txt');

const bundleFile = (name: BundleName): string => join(bundleFolder(name), 'index.cjs');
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
    outExtension: { '.js': '.cjs' },
    bundle: true,
    platform: 'node',
    target: 'node24',
    // An ES module that imports node:http makes Node load its own fetch too, a fifth of a cold start.
    format: 'cjs',
    // The SDK's ES modules shake down to the commands in use.
    mainFields: ['module', 'main'],
    // Names stay, so that a stack trace in a log can be read without a source map.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 500,
    plugins: [leaveOutUnused],
    metafile: true,
    write: false,
  });
  const sources = Object.keys(metafile.inputs).filter((path) => !/node_modules\/|^unused:/.test(path));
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

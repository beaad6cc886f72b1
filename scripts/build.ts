// Builds what the npm package holds: the CLI, the constructs with their types, and the functions' bundles.
import { execFileSync } from 'node:child_process';
import { cpSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { build, type Plugin } from 'esbuild';
import { buildBundles } from '../infra/bundles/build.ts';
import { PACKAGE_ROOT } from '../infra/bundles/location.ts';
import manifest from '../package.json' with { type: 'json' };

for (const folder of ['cli', 'lib', 'types'])
  rmSync(join(PACKAGE_ROOT, 'dist', folder), { recursive: true, force: true });

const library = {
  absWorkingDir: PACKAGE_ROOT,
  bundle: true,
  packages: 'external',
  platform: 'node',
  target: 'node22',
  format: 'esm',
} as const;
/** The command line loads the stacks' definition from a file of its own, which no other command pays for. */
const plainApart: Plugin = {
  name: 'plain-apart',
  setup: ({ onResolve }) =>
    onResolve({ filter: /infra\/plain\/synthesize\.ts$/ }, () => ({ path: '../lib/plain.js', external: true })),
};

/** The package comes with its bundles built. */
const prebuilt: Plugin = {
  name: 'prebuilt',
  setup: ({ onLoad }) =>
    onLoad({ filter: /bundles[\\/]build\.ts$/ }, () => ({ contents: 'export async function buildBundles() {}' })),
};

/** The CDK is CommonJS, and expects these. */
const COMMON_JS = `import { createRequire as requireFrom } from 'node:module';
const [require, __dirname, __filename] = [requireFrom(import.meta.url), import.meta.dirname, import.meta.filename];`;

await Promise.all([
  // With the parts of the CDK that it uses, so that `joiner template` needs none installed.
  build({
    ...library,
    entryPoints: ['infra/plain/synthesize.ts'],
    outfile: 'dist/lib/plain.js',
    packages: 'bundle',
    external: [...Object.keys(manifest.dependencies), '@aws/cloudformation-validate'],
    banner: { js: COMMON_JS },
    minifyWhitespace: true,
    plugins: [prebuilt],
  }),
  build({ ...library, entryPoints: ['cli/main.ts'], outdir: 'dist/cli', splitting: true, plugins: [plainApart] }),
  build({ ...library, entryPoints: ['infra/index.ts'], outdir: 'dist/lib' }),
  buildBundles(),
]);
for (const assets of ['cli/page/page.css', 'cli/plan/report/page/nodes.js', 'cli/report/page/filter.js'])
  cpSync(join(PACKAGE_ROOT, assets), join(PACKAGE_ROOT, 'dist/cli/page', basename(assets)));

cpSync(join(PACKAGE_ROOT, 'cli/chart/helm'), join(PACKAGE_ROOT, 'dist/cli/helm'), { recursive: true });

const tsc = join(PACKAGE_ROOT, 'node_modules/typescript/bin/tsc');
execFileSync(process.execPath, [tsc, '-p', 'infra/tsconfig.types.json'], { cwd: PACKAGE_ROOT, stdio: 'inherit' });

// Builds what the npm package holds: the CLI, the constructs with their types, and the functions' bundles.
import { execFileSync } from 'node:child_process';
import { cpSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { build } from 'esbuild';
import { buildBundles } from '../infra/bundles/build.ts';
import { PACKAGE_ROOT } from '../infra/bundles/location.ts';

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
await Promise.all([
  build({ ...library, entryPoints: ['cli/main.ts'], outdir: 'dist/cli', splitting: true }),
  build({ ...library, entryPoints: ['infra/index.ts'], outdir: 'dist/lib' }),
  buildBundles(),
]);
for (const assets of ['cli/page/page.css', 'cli/plan/report/page/nodes.js', 'cli/report/page/filter.js'])
  cpSync(join(PACKAGE_ROOT, assets), join(PACKAGE_ROOT, 'dist/cli/page', basename(assets)));

const tsc = join(PACKAGE_ROOT, 'node_modules/typescript/bin/tsc');
execFileSync(process.execPath, [tsc, '-p', 'infra/tsconfig.types.json'], { cwd: PACKAGE_ROOT, stdio: 'inherit' });

// Builds what the npm package holds: the CLI, the constructs with their types, and the functions' bundles.
import { execFileSync } from 'node:child_process';
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import manifest from '../package.json' with { type: 'json' };

// A checkout runs from source. npm also calls this for a git URL, and for `npm pack`, and those need the build.
if (process.env.npm_command === 'ci' && process.env.INIT_CWD === process.cwd()) process.exit(0);

const { build } = await import('esbuild');
const { buildBundles, leaveOutUnused } = await import('../infra/bundles/build.ts');
const { PACKAGE_ROOT } = await import('../infra/bundles/location.ts');

for (const folder of ['cli', 'lib', 'types'])
  rmSync(join(PACKAGE_ROOT, 'dist', folder), { recursive: true, force: true });

const library = {
  absWorkingDir: PACKAGE_ROOT,
  bundle: true,
  packages: 'external',
  platform: 'node',
  target: 'node20',
  format: 'esm',
} as const;
// The Kubernetes client's HTTP stack does not load on Node 20, so the CLI carries that package without it.
const cli = {
  packages: 'bundle' as const,
  external: Object.keys(manifest.dependencies).filter((name) => name !== '@kubernetes/client-node'),
  plugins: [leaveOutUnused],
  banner: { js: "const require = (await import('node:module')).createRequire(import.meta.url);" },
};
await Promise.all([
  build({ ...library, ...cli, entryPoints: ['cli/main.ts'], outdir: 'dist/cli', splitting: true }),
  build({ ...library, entryPoints: ['infra/index.ts'], outdir: 'dist/lib' }),
  buildBundles(),
]);
cpSync(join(PACKAGE_ROOT, 'cli/plan/report/page'), join(PACKAGE_ROOT, 'dist/cli/page'), { recursive: true });

const tsc = join(PACKAGE_ROOT, 'node_modules/typescript/bin/tsc');
execFileSync(process.execPath, [tsc, '-p', 'infra/tsconfig.types.json'], { cwd: PACKAGE_ROOT, stdio: 'inherit' });

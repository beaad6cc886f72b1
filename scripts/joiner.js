// Runs the CLI from source. A Node that reads TypeScript needs no toolchain for that.
import { fileURLToPath } from 'node:url';
import { ensurePackages } from './packages.js';

// npm moves to the project's root, but the paths that the user typed start from where they stood.
if (process.env.npm_lifecycle_event === 'joiner' && process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);
if (process.features.typescript) {
  ensurePackages(fileURLToPath(new URL('..', import.meta.url)), process.env);
  await import('../cli/main.ts');
} else {
  process.argv.splice(2, 0, 'node', fileURLToPath(new URL('../cli/main.ts', import.meta.url)));
  await import('./run.js');
}

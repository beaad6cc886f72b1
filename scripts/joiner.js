// Runs the CLI from source on this machine's own Node, so that it needs no toolchain and no network.
import { fileURLToPath } from 'node:url';
import { ensurePackages } from './packages.js';

ensurePackages(fileURLToPath(new URL('..', import.meta.url)), process.env);
// npm moves to the project's root, but the paths that the user typed start from where they stood.
if (process.env.npm_lifecycle_event === 'joiner' && process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);
await import('./strip-types.js');
await import('../cli/main.ts');

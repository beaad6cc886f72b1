import { existsSync, lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { say, succeeds } from './toolchain.js';

const readJson = (path) => (existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : undefined);

function matchesLockfile(root) {
  const { packages } = readJson(join(root, 'package-lock.json'));
  const { dependencies, devDependencies } = packages[''];
  return Object.keys({ ...dependencies, ...devDependencies })
    .map((name) => `node_modules/${name}`)
    .every((path) => readJson(join(root, path, 'package.json'))?.version === packages[path].version);
}

/** Runs `npm ci` if a direct dependency is missing or is not the locked version. */
export function ensurePackages(root, env) {
  // `npm ci` empties node_modules, and a linked one belongs to another checkout.
  const linked = lstatSync(join(root, 'node_modules'), { throwIfNoEntry: false })?.isSymbolicLink();
  if (linked || matchesLockfile(root)) return;
  say('Installing npm packages.');
  if (!succeeds('npm', ['ci', '--include=dev', '--ignore-scripts'], { cwd: root, env })) process.exit(1);
}

// Usage: node scripts/install.js NAME...
// Installs programs that only some tests need. The tests then find them, and are no longer skipped.
import { fileURLToPath } from 'node:url';
import { EXTRAS, installExtra, installedExtra, say } from './toolchain.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const names = process.argv.slice(2);

if (names.length === 0 || !names.every((name) => Object.hasOwn(EXTRAS, name))) {
  say(`Name one or more of: ${Object.keys(EXTRAS).join(', ')}.`);
  process.exit(1);
}
process.exitCode = names.every((name) => installedExtra(root, name) || installExtra(root, name)) ? 0 : 1;

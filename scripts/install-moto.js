// Installs moto, which `npm test` then finds and uses as a second opinion on AWS's wire formats.
import { fileURLToPath } from 'node:url';
import { installedMoto, installMoto } from './toolchain.js';

const root = fileURLToPath(new URL('..', import.meta.url));
process.exitCode = installedMoto(root) || installMoto(root) ? 0 : 1;

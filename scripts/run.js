// Usage: node scripts/run.js COMMAND [ARGUMENT...]
// Installs whatever a fresh clone lacks, then runs the command with the toolchain and the packages on PATH.
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ensurePackages } from './packages.js';
import { EXTRAS, ensureToolchain, installedExtra, say } from './toolchain.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const [command, ...args] = process.argv.slice(2);

const bin = ensureToolchain(root);
if (!bin && !process.features.typescript) process.exit(1);
const env = {
  ...process.env,
  PATH: [
    bin,
    join(root, 'node_modules', '.bin'),
    process.env.PATH,
    ...Object.keys(EXTRAS).map((name) => installedExtra(root, name)),
  ]
    .filter(Boolean)
    .join(delimiter),
  CDK_DISABLE_CLI_TELEMETRY: 'true',
  NODE_COMPILE_CACHE: join(root, 'node_modules', '.cache', 'node'),
};
ensurePackages(root, env);

if (!bin || !existsSync(join(bin, 'kube-apiserver'))) {
  say('No control plane is installed, so the demo and the tests use the in-memory world alone.');
  env.JOINER_WORLD = 'memory';
}
const isOnPath = (program) => env.PATH.split(delimiter).some((each) => existsSync(join(each, program)));
const missing = Object.keys(EXTRAS).filter((name) => !isOnPath(EXTRAS[name]));
if (command === 'vitest' && missing.length > 0) {
  say(
    `The tests that need ${missing.join(' or ')} are skipped. To run them: node scripts/install.js ${missing.join(' ')}`,
  );
}

const child = spawn(command, args, { stdio: 'inherit', env });
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill(signal));
child.on('exit', (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));

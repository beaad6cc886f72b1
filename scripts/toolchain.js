// Plain JavaScript with no dependencies: this runs before anything is installed, on a Node as old as 20.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';

const INSTALLERS = ['micromamba', 'mamba', 'conda', 'pixi'];
const HOW_TO_GET_ONE =
  'Node 24 and the Kubernetes control plane come from conda-forge, and none of micromamba, mamba, conda and pixi ' +
  'is on PATH. To get one, see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html';

export const say = (text) => process.stderr.write(`${text}\n`);

/** Progress goes to standard error, so that a script's own output can be piped. */
export const succeeds = (command, args, options) =>
  spawnSync(command, args, { stdio: ['ignore', 2, 2], ...options }).status === 0;

function findInstaller() {
  const directories = (process.env.PATH ?? '').split(delimiter);
  const onPath = INSTALLERS.flatMap((name) => directories.map((directory) => join(directory, name)));
  // After `shell init` these are shell functions, and only a variable says where the program is.
  return [...onPath, process.env.MAMBA_EXE, process.env.CONDA_EXE].find((path) => path && existsSync(path));
}

/** Gives the directory of the installed programs, or undefined if they could not be had. */
function install(installer, home, specs) {
  rmSync(home, { recursive: true, force: true });
  mkdirSync(home, { recursive: true });
  if (installer.endsWith('pixi')) {
    const installed =
      succeeds(installer, ['init', '--channel', 'conda-forge', home]) &&
      succeeds(installer, ['add', '--manifest-path', join(home, 'pixi.toml'), ...specs]);
    return installed ? join(home, '.pixi', 'envs', 'default', 'bin') : undefined;
  }
  const prefix = join(home, 'env');
  const flags = ['--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  return succeeds(installer, ['create', ...flags, ...specs]) ? join(prefix, 'bin') : undefined;
}

function installedBin(stampPath, specs) {
  if (!existsSync(stampPath)) return undefined;
  const [bin, ...wanted] = readFileSync(stampPath, 'utf8').split('\n');
  return wanted.join() === specs.join() && existsSync(join(bin, 'node')) ? bin : undefined;
}

/** The directory that holds the programs of environment.yml, installing them if need be. Undefined if nothing can. */
export function ensureToolchain(root) {
  if (process.env.JOINER_TOOLCHAIN) return resolve(process.env.JOINER_TOOLCHAIN, 'bin');
  const specs = readFileSync(join(root, 'environment.yml'), 'utf8').match(/[\w-]+=[\d.]+/g);
  const home = join(root, '.toolchain');
  const stampPath = join(home, 'installed');
  const present = installedBin(stampPath, specs);
  if (present) return present;

  const installer = findInstaller();
  if (!installer) {
    say(HOW_TO_GET_ONE);
    return undefined;
  }
  say(`Installing ${specs.join(', ')} from conda-forge into .toolchain. This happens once.`);
  let bin = install(installer, home, specs);
  if (!bin) {
    say('That failed, so trying for Node alone. Remove .toolchain to try for the control plane again.');
    const nodeAlone = specs.filter((spec) => spec.startsWith('nodejs='));
    bin = install(installer, home, nodeAlone);
  }
  if (bin) writeFileSync(stampPath, [bin, ...specs].join('\n'));
  return bin;
}

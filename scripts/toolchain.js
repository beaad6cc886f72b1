// Plain JavaScript with no dependencies: this runs before anything is installed, on a Node as old as 20.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';

const INSTALLERS = ['micromamba', 'mamba', 'conda', 'pixi'];
const NO_INSTALLER =
  'and none of micromamba, mamba, conda and pixi is on PATH. ' +
  'To get one, see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html';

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

const specsIn = (path) => readFileSync(path, 'utf8').match(/[\w-]+=[\d.]+/g);
const stampIn = (home) => join(home, 'installed');

function installedBin(home, specs, program) {
  if (!existsSync(stampIn(home))) return undefined;
  const [bin, ...wanted] = readFileSync(stampIn(home), 'utf8').split('\n');
  return wanted.join() === specs.join() && existsSync(join(bin, program)) ? bin : undefined;
}

function stamped(home, specs, bin) {
  if (bin) writeFileSync(stampIn(home), [bin, ...specs].join('\n'));
  return bin;
}

/** The directory that holds the programs of environment.yml, installing them if need be. Undefined if nothing can. */
export function ensureToolchain(root) {
  if (process.env.JOINER_TOOLCHAIN) return resolve(process.env.JOINER_TOOLCHAIN, 'bin');
  const specs = specsIn(join(root, 'environment.yml'));
  const home = join(root, '.toolchain');
  const present = installedBin(home, specs, 'node');
  if (present) return present;

  const installer = findInstaller();
  if (!installer) {
    say(`Node 24 and the Kubernetes control plane come from conda-forge, ${NO_INSTALLER}`);
    return undefined;
  }
  say(`Installing ${specs.join(', ')} from conda-forge into .toolchain. This happens once.`);
  let bin = install(installer, home, specs);
  if (!bin) {
    say('That failed, so trying for Node alone. Remove .toolchain to try for the control plane again.');
    const nodeAlone = specs.filter((spec) => spec.startsWith('nodejs='));
    bin = install(installer, home, nodeAlone);
  }
  return stamped(home, specs, bin);
}

/** Few tests use these, so each has an environment of its own, which is installed on request. By name, with its program. */
export const EXTRAS = { moto: 'moto_server', helm: 'helm', opentofu: 'tofu' };

const extraHome = (root, name) => join(root, `.toolchain-${name}`);
const extraSpecs = (root, name) => specsIn(join(root, 'sandbox', name, 'environment.yml'));

/** The directory that holds its program, if it has been installed. */
export const installedExtra = (root, name) => installedBin(extraHome(root, name), extraSpecs(root, name), EXTRAS[name]);

/** Undefined if it could not be had. */
export function installExtra(root, name) {
  const [home, specs, installer] = [extraHome(root, name), extraSpecs(root, name), findInstaller()];
  if (!installer) {
    say(`${name} comes from conda-forge, ${NO_INSTALLER}`);
    return undefined;
  }
  say(`Installing ${specs.join(', ')} from conda-forge into .toolchain-${name}.`);
  return stamped(home, specs, install(installer, home, specs));
}

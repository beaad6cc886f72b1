import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';

const MAIN = resolve('cli/main.ts');

/** A reader's terminal: a folder with the examples in it, `joiner` on its PATH, and no home of its own. */
export function openShell() {
  const folder = mkdtempSync(join(tmpdir(), 'joiner-manual-'));
  mkdirSync(join(folder, 'bin'));
  symlinkSync(resolve('examples'), join(folder, 'examples'));
  writeFileSync(join(folder, 'bin/joiner'), `#!/bin/sh\nexec '${process.execPath}' '${MAIN}' "$@"\n`);
  chmodSync(join(folder, 'bin/joiner'), 0o755);
  const env = { ...process.env, HOME: folder, PATH: [join(folder, 'bin'), process.env.PATH].join(delimiter) };

  function start(command: string, cwd = folder) {
    const child = spawn('bash', ['-o', 'pipefail', '-c', command], { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] });
    const seen = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) child[name].on('data', (text) => (seen[name] += text));
    return { child, seen, ended: once(child, 'close').then(([code]) => ({ code, ...seen })) };
  }

  /** Gives a kubeconfig's one context each of these names. */
  function useCluster(kubeconfig: string, names: string[]) {
    const config = JSON.parse(kubeconfig);
    const contexts = names.map((name) => ({ ...config.contexts[0], name }));
    env.KUBECONFIG = join(folder, 'kubeconfig');
    writeFileSync(env.KUBECONFIG, JSON.stringify({ ...config, contexts, 'current-context': names[0] }));
  }

  return { folder, env, start, useCluster, close: () => rmSync(folder, { recursive: true }) };
}

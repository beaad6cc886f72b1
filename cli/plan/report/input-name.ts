import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, join } from 'node:path';
import { parse } from 'yaml';
import type { Host } from '../../host.ts';
import { type InputOptions, isLive } from '../../input/load.ts';

/** As kubectl finds it: the first file that sets one. */
function currentContextOf({ env }: Host, { kubeconfig }: InputOptions): string | undefined {
  const paths = kubeconfig
    ? [kubeconfig]
    : (env.KUBECONFIG || join(env.HOME ?? homedir(), '.kube', 'config')).split(delimiter);
  return paths
    .filter(existsSync)
    .map((path) => parse(readFileSync(path, 'utf8'), { logLevel: 'error' })?.['current-context'])
    .find(Boolean);
}

/** What a page calls the cluster: its context, or the files that stand for it. */
export function inputNameOf(host: Host, options: InputOptions): string {
  if (isLive(options)) return options.context ?? currentContextOf(host, options) ?? 'this cluster';
  return (options.filename ?? []).map((path) => (path === '-' ? 'standard input' : basename(path))).join(', ');
}

import { setMaxListeners } from 'node:events';
import { accessSync, constants, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { type Command, InvalidArgumentError } from 'commander';
import { messageOf } from '../../shared/kube/kube.ts';
import { InputError } from '../../shared/model/input-error.ts';
import type { Archive } from '../../shared/state/backends/backends.ts';
import { folderArchive } from '../../shared/state/backends/folder.ts';
import type { Host } from '../host.ts';
import { complain } from '../host.ts';
import { withExamples } from '../options.ts';
import type { Address } from './endpoints.ts';
import { readRunConfig } from './run-config.ts';
import { serve } from './serve.ts';

function parseAddress(text: string): Address {
  const [, host, port] = /^\[?(.*?)\]?:(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65535) throw new InvalidArgumentError('Write HOST:PORT, or :PORT.');
  return { host: host || undefined, port: Number(port) };
}

/** A second signal finds no listener, and so ends the process at once. */
function untilTerminated(): AbortSignal {
  const stopping = new AbortController();
  function stop(): void {
    process.off('SIGTERM', stop).off('SIGINT', stop);
    stopping.abort();
  }
  process.on('SIGTERM', stop).on('SIGINT', stop);
  return stopping.signal;
}

/** Later, a write that fails is only a line in the log. */
function writableFolder(folder: string): Archive {
  try {
    mkdirSync(join(folder, 'history'), { recursive: true });
    accessSync(folder, constants.W_OK);
    return folderArchive(folder);
  } catch (cause) {
    throw new InputError(
      { where: `--history ${folder}`, problem: messageOf(cause), fix: 'Name a folder that this user may write to.' },
      { cause },
    );
  }
}

export function define(command: Command, host: Host): void {
  command
    .option('--config <file>', 'the clusters to serve', 'joiner.yaml')
    .option('--history <folder>', 'keep decisions and the ledger there, for "joiner history --from"')
    .option('--listen <address>', 'serve /healthz, /readyz and /metrics at HOST:PORT, or :PORT', parseAddress);
  withExamples(command, [
    ['Scale the clusters in ./joiner.yaml until stopped', 'joiner run'],
    ['In a pod, with probes and Prometheus metrics', 'joiner run --config /etc/joiner/joiner.yaml --listen :8080'],
  ]);
  command.action(async (options: { config: string; listen?: Address; history?: string }) => {
    const config = readRunConfig(options.config, host.env);
    for (const warning of config.warnings) complain(host, 'Warning', warning);
    const signal = host.signal ?? untilTerminated();
    setMaxListeners(0, signal);
    const outside = { logWriter: (line: string) => host.stdout.write(`${line}\n`), ...host.outside };
    const archive = options.history === undefined ? undefined : writableFolder(options.history);
    await serve(config, { listen: options.listen, archive, outside, signal });
  });
}

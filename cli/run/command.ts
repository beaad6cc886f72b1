import { setMaxListeners } from 'node:events';
import { type Command, InvalidArgumentError } from 'commander';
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

export function define(command: Command, host: Host): void {
  command
    .option('--config <file>', 'the clusters to serve', 'joiner.yaml')
    .option('--listen <address>', 'serve /healthz, /readyz and /metrics at HOST:PORT, or :PORT', parseAddress);
  withExamples(command, [
    ['Scale the clusters in ./joiner.yaml until stopped', 'joiner run'],
    ['In a pod, with probes and Prometheus metrics', 'joiner run --config /etc/joiner/joiner.yaml --listen :8080'],
  ]);
  command.action(async (options: { config: string; listen?: Address }) => {
    const config = readRunConfig(options.config, host.env);
    for (const warning of config.warnings) complain(host, 'Warning', warning);
    const signal = host.signal ?? untilTerminated();
    setMaxListeners(0, signal);
    const outside = { logWriter: (line: string) => host.stdout.write(`${line}\n`), ...host.outside };
    await serve(config, { listen: options.listen, outside, signal });
  });
}

import { type Command, Option } from 'commander';
import { stringify } from 'yaml';
import type { Host } from './host.ts';

export interface ClusterOptions {
  readonly context?: string;
  readonly kubeconfig?: string;
}

export const withClusterOptions = (command: Command): Command =>
  command
    .option('--context <name>', 'the kubeconfig context to use')
    .option('--kubeconfig <file>', 'the kubeconfig to use, in place of $KUBECONFIG or ~/.kube/config');

/** The first format is the default. */
export const outputOption = (formats: readonly string[] = ['table', 'json', 'yaml']): Option =>
  new Option('-o, --output <format>', 'the output format').choices(formats).default(formats[0]);

export const filenameOption = (): Option =>
  new Option('-f, --filename <path>', 'a file, a directory, or - for standard input; may be repeated').argParser(
    (path: string, earlier: readonly string[] = []) => [...earlier, path],
  );

/** Each example is a comment and a command line. */
export const withExamples = (command: Command, examples: readonly (readonly [string, string])[]): Command =>
  command.addHelpText('after', `\nExamples:\n${examples.map(([why, line]) => `  # ${why}\n  ${line}\n`).join('\n')}`);

/** Quoted so that YAML 1.1 readers, kubectl among them, read the same values. */
export const toYaml = (value: unknown): string =>
  stringify(value, { lineWidth: 0, aliasDuplicateObjects: false, compat: 'yaml-1.1' });

export function printData(host: Host, format: 'json' | 'yaml', value: unknown): void {
  host.stdout.write(format === 'json' ? `${JSON.stringify(value, undefined, 2)}\n` : toYaml(value));
}

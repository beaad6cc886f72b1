import type { Command } from 'commander';
import type { Host } from '../host.ts';
import { complain, printable } from '../host.ts';
import { type FileObject, type FileOptions, readObjects } from '../input/objects.ts';
import { filenameOption, outputOption, printData, toYaml, withExamples } from '../options.ts';
import { migrate } from './migrate.ts';

interface Options extends FileOptions {
  readonly role?: string;
  readonly output: 'yaml' | 'json';
}

export function define(command: Command, host: Host): void {
  command
    .addOption(filenameOption().makeOptionMandatory())
    .option('-R, --recursive', 'read subdirectories too')
    .option('--role <name>', "the nodes' IAM role, for classes that name no instance profile")
    .addOption(outputOption(['yaml', 'json']))
    .action((options: Options) => run(host, options));
  withExamples(command, [
    ['Convert Provisioners and AWSNodeTemplates', 'joiner migrate -f karpenter/ --role KarpenterNodeRole > v1.yaml'],
    [
      'Convert what a cluster holds',
      'kubectl get provisioners,awsnodetemplates -o yaml | joiner migrate -f - --role KarpenterNodeRole',
    ],
  ]);
}

async function run(host: Host, options: Options): Promise<void> {
  const warn = (sentence: string): void => complain(host, 'Warning', sentence);
  const input: FileObject[] = [];
  for await (const found of readObjects(host, options, warn)) input.push(found);
  const { objects, changes, pruning } = migrate(input, options.role);

  if (options.output === 'json') printData(host, 'json', { apiVersion: 'v1', kind: 'List', items: objects });
  else host.stdout.write(objects.map(toYaml).join('---\n'));
  for (const sentence of changes) warn(sentence);
  if (pruning.length > 0) {
    host.stderr.write(
      printable(
        `\nTo prune the old API, in this order:\n${pruning.map((step, index) => `  ${index + 1}. ${step}\n`).join('')}`,
      ),
    );
  } else if (changes.length === 0) host.stderr.write('Nothing needed converting.\n');
}

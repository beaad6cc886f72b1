import type { Command } from 'commander';
import { synthesizePlain } from '../../infra/plain/synthesize.ts';
import { readDeployment } from '../../shared/config/file.ts';
import { counted, type Host, painter, table } from '../host.ts';
import { withExamples } from '../options.ts';
import { writeFolder } from '../output-folder.ts';

export function define(command: Command, host: Host): void {
  command
    .argument('<folder>', 'where to write the templates, their bundles and stacks.json')
    .option('--config <file>', 'the deployment', 'joiner.yaml');
  withExamples(command, [['For CloudFormation or Terraform, with no CDK and no bootstrap', 'joiner template build']]);

  command.action(async (folder: string, { config }: { config: string }) => {
    const { stacks, files } = await synthesizePlain(readDeployment(config), config);
    const index = `${JSON.stringify({ version: 1, stacks }, undefined, 2)}\n`;
    writeFolder(folder, new Map([...files, ['stacks.json', index]]));

    const rows = stacks.map(({ order, account, region, template }) => [
      `${order}`,
      account ?? 'any',
      region ?? 'any',
      template,
    ]);
    host.stdout.write(`${table(['ORDER', 'ACCOUNT', 'REGION', 'TEMPLATE'], rows, painter(host)).join('\n')}\n`);
    host.stderr.write(
      `Wrote ${counted(stacks.length, 'template')} to ${folder}. Copy its "bundles" to a bucket, and give that as BundleBucket.\n`,
    );
  });
}

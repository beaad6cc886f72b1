import { type Command, InvalidArgumentError, Option } from 'commander';
import { clusterManifests } from '../../shared/config/manifests/cluster-manifests.ts';
import { withoutOthersCrds } from '../../shared/config/manifests/installation.ts';
import type { ServerContents, Subject } from '../../shared/deployment/manifest.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { connectCluster } from '../cluster.ts';
import type { Host } from '../host.ts';
import { type ClusterOptions, outputOption, printData, toYaml, withClusterOptions, withExamples } from '../options.ts';

interface Options extends ClusterOptions {
  readonly output: 'yaml' | 'json';
  readonly holds?: ServerContents[];
  readonly subject?: Subject[];
  readonly surge?: boolean;
  readonly crds: boolean;
  readonly clusterApiNamespace?: string;
  readonly clusterApiSecret?: string[];
}

function addSubject(text: string, earlier: readonly Subject[] = []): Subject[] {
  const [, kind, name = ''] = /^(user|group|serviceaccount):(.+)$/.exec(text) ?? [];
  const [namespace = '', account] = name.split('/');
  if (kind === 'user' || kind === 'group') return [...earlier, { kind: kind === 'user' ? 'User' : 'Group', name }];
  if (account) return [...earlier, { kind: 'ServiceAccount', namespace, name: account }];
  throw new InvalidArgumentError('Write user:NAME, group:NAME or serviceaccount:NAMESPACE/NAME.');
}

export function define(command: Command, host: Host): void {
  withClusterOptions(command)
    .addOption(outputOption(['yaml', 'json']))
    .option('--no-crds', 'leave out every CRD; with --context or --kubeconfig, those of Karpenter are left out anyway')
    .option('--subject <who>', 'who Joiner is on this API server; may be repeated (default: group:joiner)', addSubject)
    .option('--surge', 'add the rights that surge needs')
    .addOption(
      new Option('--holds <what...>', 'what this API server holds (default: nodes pools)').choices([
        'nodes',
        'pools',
        'clusterApi',
      ]),
    )
    .option('--cluster-api-namespace <name>', "where Cluster API's objects are")
    .option('--cluster-api-secret <name...>', 'kubeconfig Secrets there that Joiner may read');
  withExamples(command, [
    ['What the stack installs, for a GitOps repository', 'joiner manifests > joiner.manifests.yaml'],
    ["The same for a cluster that has Karpenter's CRDs", 'joiner manifests --context production'],
  ]);
  command.action(async (options: Options) => {
    const { holds, subject: subjects, surge, clusterApiNamespace, clusterApiSecret: clusterApiSecrets } = options;
    const all = clusterManifests({ holds, subjects, surge, clusterApiNamespace, clusterApiSecrets });
    const wanted = all.filter(({ kind }) => options.crds || kind !== KIND.customResourceDefinition.kind);
    const items =
      options.context || options.kubeconfig ? await withoutOthersCrds(connectCluster(host, options), wanted) : wanted;
    if (options.output === 'json') printData(host, 'json', { apiVersion: 'v1', kind: 'List', items });
    else host.stdout.write(items.map(toYaml).join('---\n'));
  });
}

import type { Command } from 'commander';
import { STATE_STORE, STATE_STORE_FIX } from '../../shared/deployment/state-store-url.ts';
import { InputError } from '../../shared/model/input-error.ts';
import { createAwsAccess } from '../../shared/platform/aws.ts';
import { stateKeysOf, stateStoreOf } from '../../shared/providers/ec2/api/kops-layout.ts';
import { instanceGroup, isAutoscaled } from '../../shared/providers/ec2/kops/documents.ts';
import { createStateReader } from '../../shared/providers/ec2/kops/state-store.ts';
import { complain, type Host } from '../host.ts';
import { outputOption, printData, toYaml, withExamples } from '../options.ts';
import { objectsFor } from './objects.ts';

interface Options {
  readonly state?: string;
  readonly output: 'yaml' | 'json';
}

export function define(command: Command, host: Host): void {
  command
    .argument('<cluster>', "the kOps cluster's name")
    .option('--state <url>', "kOps's state store (default: $KOPS_STATE_STORE)")
    .addOption(outputOption(['yaml', 'json']))
    .action((cluster: string, options: Options) => run(host, cluster, options));
  withExamples(command, [
    ['Scale a kOps cluster', 'joiner kops prod.example.com --state s3://my-state-store | kubectl apply -f -'],
  ]);
}

async function run(
  host: Host,
  cluster: string,
  { state = host.env.KOPS_STATE_STORE ?? '', output }: Options,
): Promise<void> {
  if (!new RegExp(`^${STATE_STORE}$`).test(state)) {
    throw new InputError({
      where: '--state',
      problem: state ? `"${state}" is not a place in S3.` : 'It is not given.',
      fix: STATE_STORE_FIX,
    });
  }
  const region = host.env.AWS_REGION ?? host.env.AWS_DEFAULT_REGION ?? 'us-east-1';
  const aws = createAwsAccess({ ...host.outside?.aws, region, sessionName: 'joiner-kops' });
  const reader = createStateReader({ aws, target: { region } }, stateStoreOf(state, cluster));
  const names = await reader.groupNames();
  const groups = await Promise.all(names.map((name) => reader.document(stateKeysOf(name).group, instanceGroup)));
  for (const { metadata } of groups.filter((group) => group.spec.role === 'Node' && !isAutoscaled(group))) {
    complain(
      host,
      'Warning',
      `Group ${metadata.name} is left out: without manager: Karpenter, an Auto Scaling group runs it.`,
    );
  }
  const items = groups.filter(isAutoscaled).flatMap((group) => objectsFor(group, state));
  if (items.length === 0) {
    const problem = names.length > 0 ? 'None of its groups has manager: Karpenter.' : `${state} holds no such cluster.`;
    const fix =
      names.length > 0 ? 'Give one that with "kops edit instancegroup".' : 'Use a name that "kops get clusters" shows.';
    throw new InputError({ where: `Cluster ${cluster}`, problem, fix });
  }
  if (output === 'json') printData(host, 'json', { apiVersion: 'v1', kind: 'List', items });
  else host.stdout.write(items.map(toYaml).join('---\n'));
}

import { readPool } from '../../shared/view/karpenter.ts';
import { furnish, grantsFor } from '../aws/furnish.ts';
import { gangCrdsFor } from '../gang-crds.ts';
import type { NodeBehaviour } from '../nodes/ec2-nodes.ts';
import { liveStage } from './live-stage.ts';
import { memoryStage } from './memory-stage.ts';
import type { Script } from './script.ts';
import { directionsTo, type Opener } from './venue.ts';

/** Whatever would lift a pool's startup taints is taken to be installed. */
function nodesFor({ settings }: Script): NodeBehaviour {
  const pools = settings.filter(({ kind }) => kind === 'NodePool').map(readPool);
  const keys = pools.flatMap(({ spec }) => spec.template.spec.startupTaints ?? []).map(({ key }) => key);
  return { lifts: (key) => keys.includes(key) };
}

export const ec2Live: Opener = async ({ options, script, write, onEnd }) => {
  write(
    'Starting etcd, kube-apiserver, kube-scheduler and kube-controller-manager. AWS and the kubelets are stand-ins.',
  );
  const { startWorld } = await import('../live/sandbox.ts');
  const clusters = [{ name: 'sandbox', ...grantsFor(script.settings) }];
  const world = await onEnd(startWorld({ clusters, nodes: nodesFor(script) }));
  furnish(world.aws, script.settings);
  if (options.crds) await world.kubectl('create', '-f', options.crds);
  const gangCrds = gangCrdsFor(script.settings);
  if (gangCrds.length > 0) await world.apply(gangCrds);
  write("Deploying Joiner's CloudFormation template and Lambda bundles, with IAM and RBAC enforced.");
  return { stage: liveStage({ ...world, hub: await world.deploy() }), directions: directionsTo(world) };
};

export const ec2InMemory: Opener = async ({ options, script }) => {
  const { simulate } = await import('../memory/world.ts');
  const world = simulate(gangCrdsFor(script.settings), {
    instanceTypes: options.filename && 'all',
    nodes: nodesFor(script),
  });
  furnish(world.aws, script.settings);
  return { stage: memoryStage(world), directions: [] };
};

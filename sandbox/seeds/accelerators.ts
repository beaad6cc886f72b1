import { LABEL } from '../../shared/model/labels.ts';
import { MINUTE_MS } from '../../shared/model/time.ts';
import { gangCrdsFor } from '../gang-crds.ts';
import { mergePatch } from '../memory/kube/merge-patch.ts';
import type { Manifest } from '../memory/kube/store.ts';
import { runWeb } from './preludes.ts';
import type { Prelude } from './story.ts';
import { workload } from './workloads.ts';

const DRIVER = 'gpu.nvidia.com';
const GROUP_LABEL = 'scheduling.x-k8s.io/pod-group';
const GANG_SIZE = 3;

/** A Deployment whose pods each claim a GPU. */
export function claimingWorkload(name: string, replicas: number): Manifest[] {
  const apiVersion = 'resource.k8s.io/v1';
  const selectors = [{ cel: { expression: `device.driver == '${DRIVER}'` } }];
  const devices = { requests: [{ name: 'gpu', exactly: { deviceClassName: DRIVER } }] };
  return [
    { apiVersion, kind: 'DeviceClass', metadata: { name: DRIVER }, spec: { selectors } },
    {
      apiVersion,
      kind: 'ResourceClaimTemplate',
      metadata: { name, namespace: 'default' },
      spec: { spec: { devices } },
    },
    workload(
      'Deployment',
      name,
      '500m',
      {},
      { replicas },
      { resourceClaims: [{ name: 'gpu', resourceClaimTemplateName: name }] },
    ),
  ];
}

/** Its pods need a node each, in one zone. */
function gang(name: string): Manifest[] {
  const group = {
    apiVersion: 'scheduling.x-k8s.io/v1alpha1',
    kind: 'PodGroup',
    metadata: { name, namespace: 'default' },
    spec: { minMember: GANG_SIZE },
  };
  const together = { labelSelector: { matchLabels: { app: name } }, topologyKey: LABEL.zone };
  const affinity = { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [together] } };
  const members = workload('Deployment', name, '4500m', {}, { replicas: GANG_SIZE }, { affinity });
  return [
    ...gangCrdsFor([group]),
    group,
    mergePatch(members, { spec: { template: { metadata: { labels: { [GROUP_LABEL]: name } } } } }) as Manifest,
  ];
}

/** Each arrives as the storm begins, so that faults strike in the middle of its purchase. */
export const ACCELERATOR_PRELUDES: Readonly<Record<string, Prelude>> = {
  async 'device claims'(world, random) {
    await runWeb(world, 1);
    world.apply(...claimingWorkload('infer', random.between(1, 2)));
  },
  async 'a gang'(world, random) {
    await runWeb(world, 1);
    for (const { name: zone } of world.ec2.zones.filter(() => random.chance(0.6))) {
      world.hub.clock.after(
        random.between(1, 8) * MINUTE_MS,
        world.ec2.limit({ zone, remaining: random.between(1, GANG_SIZE - 1) }),
      );
    }
    world.apply(...gang('train'));
  },
};

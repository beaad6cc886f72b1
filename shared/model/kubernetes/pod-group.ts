import { z } from 'zod';
import { stringMap } from '../api/metadata.ts';
import type { ClusterView } from '../cluster-view.ts';
import { apiVersionOf, defineKind, KIND, type Kind, type KubeObject } from '../kinds.ts';
import type { Labels } from '../labels.ts';
import type { Pod } from '../pod.ts';
import type { PodSpec } from './pod-spec.ts';

const kindsIn = (group: string, ...versions: string[]): Kind[] =>
  versions.map((version) => defineKind(`${group}/${version}`, 'PodGroup', 'podgroups', 'Namespaced'));

const KUBERNETES = 'scheduling.k8s.io';
const PLUGINS = 'scheduling.x-k8s.io';
const VOLCANO = 'scheduling.volcano.sh';
const AUTOSCALER = KIND.provisioningRequest.group;

/** On a PodGroup or a ProvisioningRequest: a node label whose value all of its pods must share. */
export const GANG_TOPOLOGY_KEY = 'joiner.sh/topology-key';

/** Newest version first within each API group. */
export const POD_GROUP_KINDS: readonly Kind[] = [
  ...kindsIn(KUBERNETES, 'v1', 'v1beta1', 'v1alpha2'),
  ...kindsIn(PLUGINS, 'v1alpha1'),
  ...kindsIn(VOLCANO, 'v1beta1'),
];

/** `<API group>/<name>` of the PodGroup or the ProvisioningRequest that a pod names. */
export function gangOf(
  { labels = {}, annotations = {} }: { labels?: Labels; annotations?: Labels },
  { schedulingGroup }: PodSpec,
): string | undefined {
  const names = [
    [AUTOSCALER, annotations[`${AUTOSCALER}/consume-provisioning-request`]],
    [KUBERNETES, schedulingGroup?.podGroupName],
    [PLUGINS, labels['scheduling.x-k8s.io/pod-group']],
    [VOLCANO, annotations['scheduling.k8s.io/group-name'] ?? annotations['scheduling.volcano.sh/group-name']],
  ];
  return names.find(([, name]) => name)?.join('/');
}

const podGroup = z.object({
  metadata: z.object({ annotations: stringMap.default({}) }),
  spec: z.object({
    schedulingConstraints: z.object({ topology: z.array(z.object({ key: z.string() })).default([]) }).optional(),
    minMember: z.int().optional(),
    schedulingPolicy: z.object({ gang: z.object({ minCount: z.int() }).optional() }).optional(),
  }),
});

export const isPodGroup = ({ apiVersion, kind }: KubeObject): boolean =>
  POD_GROUP_KINDS.some((each) => each.kind === kind && apiVersionOf(each) === apiVersion);

export const gangKeyOf = ({ namespace, gang }: Pick<Pod, 'namespace' | 'gang'>): string => `${namespace}/${gang}`;

/** `PodGroup train`. */
export function gangTitle({ gang = '' }: Pick<Pod, 'gang'>): string {
  const [group, name] = gang.split('/');
  return `${group === AUTOSCALER ? KIND.provisioningRequest.kind : 'PodGroup'} ${name}`;
}

/** The view with each member told what its gang needs, by these PodGroups. */
export function withGangs(view: ClusterView, objects: readonly KubeObject[]): ClusterView {
  const needs = new Map(
    objects.filter(isPodGroup).flatMap((object) => {
      const { namespace = 'default', name } = object.metadata;
      const { metadata, spec } = podGroup.safeParse(object).data ?? {};
      const gangSize = spec?.schedulingPolicy?.gang?.minCount ?? spec?.minMember;
      const gangTopologyKey =
        metadata?.annotations[GANG_TOPOLOGY_KEY]?.trim() ?? spec?.schedulingConstraints?.topology[0]?.key;
      const key = gangKeyOf({ namespace, gang: `${object.apiVersion?.split('/')[0]}/${name}` });
      return gangSize ? [[key, { gangSize, gangTopologyKey }] as const] : [];
    }),
  );
  if (needs.size === 0) return view;
  return { ...view, pods: view.pods.map((pod) => (pod.gang ? { ...pod, ...needs.get(gangKeyOf(pod)) } : pod)) };
}

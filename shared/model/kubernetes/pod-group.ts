import { z } from 'zod';
import type { ClusterView } from '../cluster-view.ts';
import { apiVersionOf, defineKind, type Kind, type KubeObject } from '../kinds.ts';
import type { Labels } from '../labels.ts';
import type { Pod } from '../pod.ts';
import type { PodSpec } from './pod-spec.ts';

const kindsIn = (group: string, ...versions: string[]): Kind[] =>
  versions.map((version) => defineKind(`${group}/${version}`, 'PodGroup', 'podgroups', 'Namespaced'));

const KUBERNETES = 'scheduling.k8s.io';
const PLUGINS = 'scheduling.x-k8s.io';
const VOLCANO = 'scheduling.volcano.sh';

/** Newest version first within each API group. */
export const POD_GROUP_KINDS: readonly Kind[] = [
  ...kindsIn(KUBERNETES, 'v1', 'v1beta1', 'v1alpha2'),
  ...kindsIn(PLUGINS, 'v1alpha1'),
  ...kindsIn(VOLCANO, 'v1beta1'),
];

/** `<API group>/<name>` of the PodGroup that a pod names, in any of the three ways. */
export function gangOf(
  { labels = {}, annotations = {} }: { labels?: Labels; annotations?: Labels },
  { schedulingGroup }: PodSpec,
): string | undefined {
  const names = [
    [KUBERNETES, schedulingGroup?.podGroupName],
    [PLUGINS, labels['scheduling.x-k8s.io/pod-group']],
    [VOLCANO, annotations['scheduling.k8s.io/group-name'] ?? annotations['scheduling.volcano.sh/group-name']],
  ];
  return names.find(([, name]) => name)?.join('/');
}

const podGroup = z.object({
  spec: z.object({
    minMember: z.int().optional(),
    schedulingPolicy: z.object({ gang: z.object({ minCount: z.int() }).optional() }).optional(),
  }),
});

export const isPodGroup = ({ apiVersion, kind }: KubeObject): boolean =>
  POD_GROUP_KINDS.some((each) => each.kind === kind && apiVersionOf(each) === apiVersion);

export const gangKeyOf = ({ namespace, gang }: Pick<Pod, 'namespace' | 'gang'>): string => `${namespace}/${gang}`;

/** The view with each member told how many its gang needs, by these PodGroups. */
export function withGangSizes(view: ClusterView, objects: readonly KubeObject[]): ClusterView {
  const sizes = new Map(
    objects.filter(isPodGroup).map((object) => {
      const { namespace = 'default', name } = object.metadata;
      const { minMember, schedulingPolicy } = podGroup.safeParse(object).data?.spec ?? {};
      return [
        gangKeyOf({ namespace, gang: `${object.apiVersion?.split('/')[0]}/${name}` }),
        schedulingPolicy?.gang?.minCount ?? minMember,
      ];
    }),
  );
  if (sizes.size === 0) return view;
  return {
    ...view,
    pods: view.pods.map((pod) =>
      pod.gang && sizes.get(gangKeyOf(pod)) ? { ...pod, gangSize: sizes.get(gangKeyOf(pod)) } : pod,
    ),
  };
}

import type { KubeObject } from '../shared/model/kinds.ts';
import { apiVersionOf, KIND } from '../shared/model/kinds.ts';
import { POD_GROUP_KINDS } from '../shared/model/kubernetes/pod-group.ts';

const KINDS = [...POD_GROUP_KINDS.filter(({ group }) => group !== 'scheduling.k8s.io'), KIND.provisioningRequest];

/** Stand-ins for the CRDs that a gang scheduler or Kueue brings, for those of its kinds that are among `objects`. */
export function gangCrdsFor(objects: readonly Pick<KubeObject, 'apiVersion' | 'kind'>[]): KubeObject[] {
  const used = KINDS.filter((each) =>
    objects.some(({ apiVersion, kind }) => kind === each.kind && apiVersion === apiVersionOf(each)),
  );
  return used.map(({ group, version, kind, plural }) => ({
    apiVersion: apiVersionOf(KIND.customResourceDefinition),
    kind: KIND.customResourceDefinition.kind,
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          subresources: { status: {} },
          schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
        },
      ],
    },
  }));
}

import { apiVersionOf, KIND, type Kind, type KubeObject } from '../../shared/model/kinds.ts';
import { LABEL } from '../../shared/model/labels.ts';
import { KOPS_NODE_CLASS } from '../../shared/providers/ec2/api/kops-node-class.ts';
import type { InstanceGroup } from '../../shared/providers/ec2/kops/documents.ts';

const oneOf = (key: string, values: readonly string[]) => ({ key, operator: 'In', values });

function capacityTypesOf({ spec }: InstanceGroup): string[] {
  if (spec.maxPrice !== undefined) return ['spot'];
  return (spec.mixedInstancesPolicy?.onDemandAboveBase ?? 100) < 100 ? ['spot', 'on-demand'] : ['on-demand'];
}

/** The pool has what a group says of which machines to buy, and how many. The class reads the rest for itself. */
export function objectsFor(group: InstanceGroup, stateStore: string): KubeObject[] {
  const { name } = group.metadata;
  const { machineType = '', mixedInstancesPolicy, minSize = 0, maxSize } = group.spec;
  const named = [...(mixedInstancesPolicy?.instances ?? []), ...machineType.split(',')];
  const types = [...new Set(named.map((each) => each.trim()).filter(Boolean))];
  const requirements = [
    oneOf(LABEL.capacityType, capacityTypesOf(group)),
    ...(types.length > 0 ? [oneOf(LABEL.instanceType, types)] : []),
  ];
  const nodeClassRef = { group: KOPS_NODE_CLASS.group, kind: KOPS_NODE_CLASS.kind, name };
  const pool = {
    template: { spec: { nodeClassRef, requirements } },
    ...(minSize > 0 && { replicas: minSize }),
    ...(maxSize !== undefined && { limits: { nodes: maxSize } }),
  };
  const objectOf = (kind: Kind, spec: object) => ({
    apiVersion: apiVersionOf(kind),
    kind: kind.kind,
    metadata: { name },
    spec,
  });
  return [objectOf(KOPS_NODE_CLASS, { stateStore, instanceGroup: name }), objectOf(KIND.nodePool, pool)];
}

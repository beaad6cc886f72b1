import { LABEL } from '../../../shared/model/labels.ts';
import type { Manifest } from '../../memory/kube/store.ts';

export const INSTANCE_TYPES: readonly string[] = ['c6i.large', 'c6i.xlarge', 'm6i.large', 'm6i.xlarge'];

/** The pool of the pod that no scheduler takes. Its taint keeps other pods from being a reason to buy there. */
export const GANG_POOL = 'gang';
export const GANG_TAINT = { key: 'example.com/gang', effect: 'NoSchedule' };

export interface PoolDraw {
  readonly capacityTypes: readonly string[];
  readonly expireAfter?: string;
}

/** Its disruption settings are left to their defaults. */
export function poolOf(name: string, { capacityTypes, expireAfter }: PoolDraw): Manifest {
  const spec = {
    nodeClassRef: { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' },
    requirements: [{ key: LABEL.capacityType, operator: 'In', values: capacityTypes }],
    expireAfter,
    taints: name === GANG_POOL ? [GANG_TAINT] : undefined,
  };
  const weight = name === GANG_POOL ? undefined : 10;
  return { apiVersion: 'karpenter.sh/v1', kind: 'NodePool', metadata: { name }, spec: { weight, template: { spec } } };
}

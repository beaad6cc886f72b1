import type { NodePool } from '../../model/api/node-pool.ts';
import { apiVersionOf, KIND, type KubeObject, ownerReference } from '../../model/kinds.ts';
import { LABEL, LABEL_ALIASES, type Labels, TERMINATION_FINALIZER } from '../../model/labels.ts';
import { classLabelOf } from '../../model/records/claims.ts';
import { POOL_HASH_ANNOTATION, poolHash } from '../../model/records/pool-hash.ts';
import type { Requirement } from '../../model/requirements.ts';
import { toResourceList } from '../../model/resources.ts';
import type { Launch } from '../../scheduling/schedule.ts';

/** Karpenter's CRDs accept only some keys in these domains, and which ones varies by release. */
const GUARDED_KEY = /^([^/]*\.)?(karpenter\.sh|karpenter\.k8s\.aws|kubernetes\.io|k8s\.io)\//;

/** Guarded keys that a list of instance types does not settle. */
const OFFERING_KEY = /^(topology\.kubernetes\.io\/zone|karpenter\.sh\/capacity-type|.*\/capacity-reservation-\w+)$/;

/** Older CRDs know no Gte or Lte, and none takes a negative bound. */
function inOldestForm(requirement: Requirement): Requirement {
  const { operator, values = [], ...rest } = requirement;
  const bound = Number(values[0]) + (operator === 'Gte' ? -1 : operator === 'Lte' ? 1 : 0);
  if (operator === 'Lt' || operator === 'Lte') return { ...rest, operator: 'Lt', values: [String(bound)] };
  if (operator !== 'Gt' && operator !== 'Gte') return requirement;
  return bound < 0 ? { ...rest, operator: 'Exists' } : { ...rest, operator: 'Gt', values: [String(bound)] };
}

function requirementsFor(launch: Launch, pool: NodePool): Requirement[] {
  const poolKeys = new Set(pool.spec.template.spec.requirements.map(({ key }) => LABEL_ALIASES[key] ?? key));
  const all = launch.requirements.map((each) => ({ ...each, key: LABEL_ALIASES[each.key] ?? each.key }));
  const types = [launch.instanceType, ...launch.alternatives];
  const typeKey = all.some(({ key }) => key === LABEL.typeName) ? LABEL.typeName : LABEL.instanceType;
  const minTypes = Math.max(0, ...all.map(({ key, minValues = 0 }) => (key === typeKey ? minValues : 0)));
  const kept = all
    .filter(({ key }) => key !== typeKey && key !== LABEL.nodePool)
    .filter(({ key }) => poolKeys.has(key) || OFFERING_KEY.test(key) || !GUARDED_KEY.test(key));
  const written: Requirement[] = [
    { key: LABEL.nodePool, operator: 'In', values: [pool.metadata.name] },
    { key: typeKey, operator: 'In', values: types, ...(minTypes > 0 && { minValues: minTypes }) },
    ...kept.map(inOldestForm),
  ];
  return [...new Map(written.map(withMeetableMinValues).map((each) => [JSON.stringify(each), each])).values()];
}

/** A CRD refuses a minValues above the number of values, which a relaxed minValues would be. */
const withMeetableMinValues = (requirement: Requirement): Requirement =>
  requirement.operator === 'In' && requirement.minValues !== undefined
    ? { ...requirement, minValues: Math.min(requirement.minValues, requirement.values?.length ?? 1) }
    : requirement;

/** The NodeClaim for one launch, with the finalizer, owner and labels that Karpenter too would look for. */
export function claimFor(launch: Launch, pool: NodePool, own: { name: string; annotations?: Labels }): KubeObject {
  const { metadata: template, spec } = pool.spec.template;
  const hubLabel = pool.metadata.labels[LABEL.cluster];
  return {
    apiVersion: apiVersionOf(KIND.nodeClaim),
    kind: KIND.nodeClaim.kind,
    metadata: {
      name: own.name,
      labels: {
        ...launch.labels,
        ...template?.labels,
        ...(hubLabel !== undefined && { [LABEL.cluster]: hubLabel }),
        [LABEL.nodePool]: pool.metadata.name,
        [classLabelOf(spec.nodeClassRef)]: spec.nodeClassRef.name,
      },
      annotations: { ...template?.annotations, ...own.annotations, [POOL_HASH_ANNOTATION]: poolHash(pool) },
      finalizers: [TERMINATION_FINALIZER],
      ownerReferences: [ownerReference(KIND.nodePool, pool.metadata)],
    },
    spec: {
      ...spec,
      requirements: requirementsFor(launch, pool),
      resources: { requests: toResourceList(launch.requests) },
    },
  };
}

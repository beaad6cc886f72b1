import {
  JOINER_NAMESPACE,
  type Manifest,
  type ManifestOptions,
  manifest,
  type Subject,
  withDefaults,
} from '../../deployment/manifest.ts';
import type { PolicyRule } from '../../deployment/permissions.ts';
import { allow, only, READ } from '../../deployment/permissions.ts';
import { SERVICE_KIND, WEBHOOK_KINDS } from '../../model/capacity/webhook-kinds.ts';
import { DEVICE_KIND } from '../../model/devices/objects.ts';
import { KIND } from '../../model/kinds.ts';
import { POD_GROUP_KINDS } from '../../model/kubernetes/pod-group.ts';
import { CLASS_KINDS, PROVIDERS } from '../../providers/registry.ts';

const RBAC = 'rbac.authorization.k8s.io';

const EVENTS = allow(['create', 'patch'], [KIND.event]);

const NODE_RULES: PolicyRule[] = [
  ...allow(READ, [
    ...[KIND.node, KIND.pod, KIND.podTemplate, KIND.namespace, KIND.limitRange, KIND.resourceQuota],
    ...[KIND.daemonSet, KIND.deployment, KIND.replicaSet, KIND.statefulSet, KIND.job, KIND.podDisruptionBudget],
    ...[KIND.volumeClaim, KIND.volume, KIND.storageClass, KIND.csiNode, KIND.volumeAttachment, KIND.capacityBuffer],
    ...[KIND.csiDriver, KIND.storageCapacity, KIND.provisioningRequest],
  ]),
  ...allow(['list'], [...new Map(POD_GROUP_KINDS.map((kind) => [kind.group, kind])).values()]),
  ...allow(['list'], Object.values(DEVICE_KIND)),
  // Sleep looks for admission webhooks that could stop the waking.
  ...allow(['list'], WEBHOOK_KINDS),
  ...allow(['get'], [SERVICE_KIND]),
  // To see whether another controller leads here.
  ...allow(['get', 'list'], [KIND.lease]),
  ...allow(['patch', 'delete'], [KIND.node]),
  ...allow(['create'], [KIND.pod], 'eviction'),
  // A drain's deadline deletes the pods that an eviction cannot move.
  ...allow(['delete'], [KIND.pod]),
  // An admission policy narrows this to one annotation, and to what surge needs.
  ...allow(['patch'], [KIND.pod]),
  ...allow(['patch'], [KIND.capacityBuffer, KIND.provisioningRequest], 'status'),
  ...EVENTS,
];

const POOL_KINDS = [KIND.nodePool, KIND.nodeClaim, KIND.nodeOverlay, ...CLASS_KINDS];

/** A server is known by this namespace's UID. */
const IDENTITY = only(['kube-system'], allow(['get'], [KIND.namespace]));

const POOL_RULES: PolicyRule[] = [
  ...IDENTITY,
  ...allow(READ, POOL_KINDS),
  ...allow(['patch'], POOL_KINDS, 'status'),
  ...allow(['create', 'patch', 'delete'], [KIND.nodeClaim]),
  // For finalizers and hash annotations.
  ...allow(['patch'], [KIND.nodePool, ...CLASS_KINDS]),
  // Some clusters demand this of whoever sets an owner reference that blocks deletion.
  ...allow(['update'], [KIND.nodePool, KIND.nodeClaim], 'finalizers'),
  ...only(
    POOL_KINDS.map(({ plural, group }) => `${plural}.${group}`),
    allow(['get'], [KIND.customResourceDefinition]),
  ),
  ...EVENTS,
];

/** The pause switch, and leader election for `joiner run`. */
const OWN_RULES: PolicyRule[] = [
  ...only(['joiner'], allow(READ, [KIND.configMap])),
  ...allow(['get', 'create', 'patch'], [KIND.lease]),
];

function grant(
  name: string,
  rules: readonly PolicyRule[],
  subjects: readonly Subject[],
  namespace?: string,
): Manifest[] {
  const kind = namespace ? 'Role' : 'ClusterRole';
  const metadata = { name, ...(namespace && { namespace }) };
  return [
    manifest(`${RBAC}/v1`, kind, metadata, { rules }),
    manifest(`${RBAC}/v1`, `${kind}Binding`, metadata, {
      roleRef: { apiGroup: RBAC, kind, name },
      subjects: subjects.map((subject) =>
        subject.kind === 'ServiceAccount' ? subject : { apiGroup: RBAC, ...subject },
      ),
    }),
  ];
}

/** Roles and bindings for what one API server holds, and no more. */
export function rbac(options: ManifestOptions = {}): Manifest[] {
  const { holds, subjects, clusterApiNamespace } = withDefaults(options);
  const managementRules = PROVIDERS.flatMap(({ management }) => management?.rules(withDefaults(options)) ?? []);
  const grants = {
    nodes: () => [
      ...grant('joiner-nodes', NODE_RULES, subjects),
      ...grant('joiner', OWN_RULES, subjects, JOINER_NAMESPACE),
    ],
    pools: () => grant('joiner-pools', POOL_RULES, subjects),
    clusterApi: () => [
      ...grant('joiner-cluster-api', managementRules, subjects, clusterApiNamespace),
      ...grant('joiner-identity', IDENTITY, subjects),
    ],
  };
  return holds.flatMap((holding) => grants[holding]());
}

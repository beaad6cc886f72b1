import type { KubeObject } from '../../shared/model/kinds.ts';
import { LABEL } from '../../shared/model/labels.ts';
import { formatDuration, SECOND_MS } from '../../shared/model/time.ts';
import { fromNodeTemplate } from './classes.ts';
import type { Context, Fields, NewPool } from './conversion.ts';
import type { BetaPoolSpec, ProvisionerSpec } from './old-schemas.ts';

const AWS = 'karpenter.k8s.aws';
const TYPE_KEYS = [
  LABEL.instanceType,
  ...['family', 'category', 'generation'].map((fact) => `${AWS}/instance-${fact}`),
];

const EXPIRY_IS_FORCED =
  'An expired node is now drained at once, with no replacement first and outside any budget. ' +
  'For the old behaviour, annotate the pool joiner.sh/expiry: ReplaceFirst.';

/** The old webhook added these when a Provisioner was applied. A NodePool gets none, and would allow spot and arm64. */
function withOldDefaults(requirements: ProvisionerSpec['requirements'], labels: unknown, context: Context): Fields[] {
  const has = (key: string): boolean => key in Object(labels) || requirements.some((each) => each.key === key);
  const usual = Object.entries({ [LABEL.os]: 'linux', [LABEL.arch]: 'amd64', [LABEL.capacityType]: 'on-demand' });
  const added = usual.filter(([key]) => !has(key)).map(([key, value]) => ({ key, operator: 'In', values: [value] }));
  if (!TYPE_KEYS.some(has)) {
    added.push({ key: `${AWS}/instance-category`, operator: 'In', values: ['c', 'm', 'r'] });
    added.push({ key: `${AWS}/instance-generation`, operator: 'Gt', values: ['2'] });
  }
  const listed = added.map(({ key, operator, values }) => `${key} ${operator} ${values}`).join('; ');
  if (listed)
    context.changed(
      'spec.requirements',
      `A NodePool has no default requirements, so the old ones are written out: ${listed}.`,
    );
  return [...requirements, ...added];
}

function disruptionOf({ consolidation, ttlSecondsAfterEmpty }: ProvisionerSpec, context: Context): Fields {
  if (consolidation?.enabled && ttlSecondsAfterEmpty !== undefined) {
    context.refuse(
      'spec',
      'It sets both consolidation.enabled and ttlSecondsAfterEmpty, which never was allowed.',
      'Remove one.',
    );
  }
  context.changed(
    'spec',
    'A NodePool disrupts at most 10% of its nodes at once, and replaces those that drift from it. Set spec.disruption.budgets to change that.',
  );
  if (consolidation?.enabled) return { consolidationPolicy: 'WhenEmptyOrUnderutilized', consolidateAfter: '0s' };
  const consolidateAfter =
    ttlSecondsAfterEmpty === undefined ? 'Never' : formatDuration(ttlSecondsAfterEmpty * SECOND_MS);
  return { consolidationPolicy: 'WhenEmpty', consolidateAfter };
}

function kubeletOf({ kubeletConfiguration = {} }: ProvisionerSpec, context: Context): Fields {
  const { containerRuntime, ...kubelet } = kubeletConfiguration;
  if (containerRuntime)
    context.changed('spec.kubeletConfiguration.containerRuntime', 'It is dropped: nodes always run containerd.');
  return kubelet;
}

export function fromProvisioner(metadata: KubeObject['metadata'], spec: ProvisionerSpec, context: Context): NewPool {
  const { labels, annotations, taints, startupTaints, provider, providerRef, ttlSecondsUntilExpired: ttl } = spec;
  if (Boolean(provider) === Boolean(providerRef)) {
    context.refuse(
      'spec',
      'It needs exactly one of provider and providerRef.',
      'Name its AWSNodeTemplate in providerRef.',
    );
  }
  if (ttl !== undefined) context.changed('spec.ttlSecondsUntilExpired', EXPIRY_IS_FORCED);
  return {
    metadata,
    className: providerRef?.name ?? metadata.name ?? '',
    ownClass: provider && fromNodeTemplate({ name: metadata.name }, provider, context, 'spec.provider'),
    kubelet: kubeletOf(spec, context),
    templateMetadata: labels || annotations ? { labels, annotations } : undefined,
    templateSpec: {
      requirements: withOldDefaults(spec.requirements, labels, context),
      taints,
      startupTaints,
      expireAfter: ttl === undefined ? 'Never' : formatDuration(ttl * SECOND_MS),
    },
    spec: { disruption: disruptionOf(spec, context), limits: spec.limits?.resources, weight: spec.weight },
  };
}

export function fromBetaPool(metadata: KubeObject['metadata'], spec: BetaPoolSpec, context: Context): NewPool {
  const { nodeClassRef, kubelet, requirements, taints, startupTaints } = spec.template.spec;
  const { consolidationPolicy, consolidateAfter = '0s', expireAfter, budgets } = spec.disruption;
  if (nodeClassRef.kind && nodeClassRef.kind !== 'EC2NodeClass') {
    context.refuse(
      'spec.template.spec.nodeClassRef.kind',
      `Joiner cannot convert a pool of ${nodeClassRef.kind}.`,
      "Use that provider's own upgrade guide.",
    );
  }
  if (expireAfter !== 'Never') context.changed('spec.disruption.expireAfter', EXPIRY_IS_FORCED);
  const policy = consolidationPolicy === 'WhenEmpty' ? 'WhenEmpty' : 'WhenEmptyOrUnderutilized';
  return {
    metadata,
    className: nodeClassRef.name,
    kubelet,
    templateMetadata: spec.template.metadata,
    templateSpec: { requirements, taints, startupTaints, expireAfter },
    spec: {
      disruption: { consolidationPolicy: policy, consolidateAfter, budgets },
      limits: spec.limits,
      weight: spec.weight,
    },
  };
}

import type { Manifest } from '../../shared/deployment/manifest.ts';
import { apiVersionOf, type Kind, type KubeObject } from '../../shared/model/kinds.ts';
import type { Labels } from '../../shared/model/labels.ts';
import { clusterApiKind } from '../../shared/providers/cluster-api/api.ts';

export type ApiVersion = 'v1beta1' | 'v1beta2';

const INFRASTRUCTURE = 'infrastructure.cluster.x-k8s.io';
/** The sandbox's own infrastructure provider. It keeps to one version, as real ones lag the core. */
export const MACHINE_TEMPLATE: Kind = clusterApiKind('SandboxMachineTemplate', 'v1beta1', INFRASTRUCTURE);

function looseCrd({ group, version, kind, plural }: Kind, hasStatus: boolean): Manifest {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural, singular: kind.toLowerCase() },
      versions: [{ name: version, served: true, storage: true, schema, subresources: hasStatus ? { status: {} } : {} }],
    },
  };
}

/** Stand-ins that accept any field. Cluster API's real CRDs can be applied in place of the core ones. */
export const clusterApiCrds = (version: ApiVersion = 'v1beta2'): Manifest[] => [
  ...['Cluster', 'MachineDeployment', 'MachinePool', 'Machine', 'MachineHealthCheck'].map((kind) =>
    looseCrd(clusterApiKind(kind, version), true),
  ),
  // With no status subresource, a template's capacity can be applied with it.
  looseCrd(MACHINE_TEMPLATE, false),
];

export interface GroupSpec {
  readonly cpu: number;
  readonly memoryGib: number;
  readonly pricePerHour?: number;
  /** @default 'MachineDeployment' */
  readonly kind?: 'MachineDeployment' | 'MachinePool';
  /** @default 'v1beta2' */
  readonly version?: ApiVersion;
  /** @default 'default' */
  readonly namespace?: string;
  /** @default 'sandbox' */
  readonly clusterName?: string;
  /** @default 0 */
  readonly replicas?: number;
  readonly zone?: string;
  readonly onDelete?: boolean;
  /** States the size in the template's status, and not in annotations. */
  readonly sizeInTemplate?: boolean;
  readonly labels?: Labels;
  readonly annotations?: Labels;
}

/** A machine template, and a group that has opted in to being scaled. */
export function machineGroup(name: string, spec: GroupSpec): [template: KubeObject, group: KubeObject] {
  const { kind = 'MachineDeployment', version = 'v1beta2', namespace = 'default', clusterName = 'sandbox' } = spec;
  const size = { cpu: String(spec.cpu), memory: `${spec.memoryGib}Gi` };
  const isPool = kind === 'MachinePool';
  const template = {
    apiVersion: apiVersionOf(MACHINE_TEMPLATE),
    kind: MACHINE_TEMPLATE.kind,
    metadata: { name, namespace },
    spec: size,
    status: {
      ...(spec.sizeInTemplate && { capacity: size }),
      ...(isPool && { infrastructureMachineKind: 'SandboxMachine' }),
    },
  };
  const where = version === 'v1beta2' ? { apiGroup: INFRASTRUCTURE } : { apiVersion: template.apiVersion };
  const strategy = { strategy: { type: spec.onDelete ? 'OnDelete' : 'RollingUpdate' } };
  const annotations = {
    ...(!spec.sizeInTemplate && {
      'capacity.cluster-autoscaler.kubernetes.io/cpu': size.cpu,
      'capacity.cluster-autoscaler.kubernetes.io/memory': size.memory,
    }),
    ...(spec.pricePerHour !== undefined && { 'joiner.sh/price-per-hour': String(spec.pricePerHour) }),
    ...spec.annotations,
  };
  const group = {
    apiVersion: `cluster.x-k8s.io/${version}`,
    kind,
    metadata: {
      name,
      namespace,
      annotations,
      labels: { 'node.cluster.x-k8s.io/karpenter-member': '', ...spec.labels },
    },
    spec: {
      clusterName,
      replicas: spec.replicas ?? 0,
      ...(!isPool && { selector: { matchLabels: { 'cluster.x-k8s.io/deployment-name': name } } }),
      ...(!isPool && (version === 'v1beta2' ? { rollout: strategy } : strategy)),
      template: {
        spec: {
          clusterName,
          version: 'v1.34.3',
          ...(spec.zone !== undefined && { failureDomain: spec.zone }),
          bootstrap: { dataSecretName: 'bootstrap' },
          infrastructureRef: { ...where, kind: template.kind, name },
        },
      },
    },
  };
  return [template, group];
}

/** For a NodePool's `nodeClassRef`. */
export const clusterApiClassRef = (name = 'default'): { group: string; kind: string; name: string } => ({
  group: 'karpenter.cluster.x-k8s.io',
  kind: 'ClusterAPINodeClass',
  name,
});

export const clusterApiClass = (name = 'default', matchLabels?: Labels): KubeObject => ({
  apiVersion: 'karpenter.cluster.x-k8s.io/v1alpha1',
  kind: 'ClusterAPINodeClass',
  metadata: { name },
  spec: matchLabels ? { scalableResourceSelector: { matchLabels } } : {},
});

/** Replaces any Machine whose Node has not been Ready for `seconds`. */
export function machineHealthCheck(seconds: number, version: ApiVersion = 'v1beta2'): KubeObject {
  const rules = ['False', 'Unknown'].map((status) => ({ type: 'Ready', status }));
  const checks =
    version === 'v1beta2'
      ? { checks: { unhealthyNodeConditions: rules.map((rule) => ({ ...rule, timeoutSeconds: seconds })) } }
      : { unhealthyConditions: rules.map((rule) => ({ ...rule, timeout: `${seconds}s` })) };
  return {
    apiVersion: `cluster.x-k8s.io/${version}`,
    kind: 'MachineHealthCheck',
    metadata: { name: 'workers', namespace: 'default' },
    spec: {
      clusterName: 'sandbox',
      selector: { matchLabels: { 'cluster.x-k8s.io/cluster-name': 'sandbox' } },
      ...checks,
    },
  };
}

import type { AwsTarget, ClusterConfig, ClusterConfigInput, Home } from '../deployment/cluster-config.ts';
import type { ManifestOptions } from '../deployment/manifest.ts';
import type { Permission, PermissionScope, PolicyRule } from '../deployment/permissions.ts';
import type { Cluster, Deployment } from '../deployment/schema.ts';
import type { CustomKind } from '../model/api/custom-kind.ts';
import type { LabelDomain } from '../model/api/label-rules.ts';
import type { Device } from '../model/devices/device.ts';
import type { Problem } from '../model/input-error.ts';
import type { KubeObject } from '../model/kinds.ts';
import type { InstanceType } from '../model/market.ts';

/** A kind of node class. */
export interface ClassKind extends CustomKind {
  /** @default 'joiner.sh/termination' */
  readonly finalizer?: string;
  /** Karpenter serves it too, so its nodes can be handed back. */
  readonly isKarpenters?: boolean;
  /** The rights that an earlier release installed leave it out, and a cluster that has no such class needs none. */
  readonly mayBeForbidden?: boolean;
  /** What its machines record of a class, if that covers user data. A saved snapshot leaves user data out. */
  hashOf?(nodeClass: KubeObject): string | undefined;
  /** Valid settings that `joiner doctor` warns of. */
  risksOf?(nodeClass: KubeObject): (Problem & { readonly code: string })[];
}

/** An AWS account that a cluster has machines in. */
export interface MachineAccount extends AwsTarget {
  /** See `Provider.scope`. */
  readonly scope: string;
  /** What the cluster is called in its machines' tags. */
  readonly clusterName: string;
  /** Absent for the cluster's own account. */
  readonly alias?: string;
  /** Absent for the process's own account. */
  readonly accountId?: string;
}

/** How a provider reads a cluster's entry in `joiner.yaml`. */
export interface ProviderEntry {
  /** The key that chooses this provider. The one provider that has none is the default. */
  readonly key?: keyof Cluster;
  /** Keys that mean nothing to any other provider. */
  readonly ownKeys: readonly (keyof Cluster)[];
  /** Its part of what the functions read. */
  configOf(cluster: Cluster, deployment: Deployment, home: Home): Partial<ClusterConfigInput>;
  conflictsIn(cluster: Cluster, earlier: readonly Cluster[], deployment: Deployment): Iterable<Problem>;
  manifestOptionsOf?(cluster: Cluster): ManifestOptions;
}

/** All that is known of a provider without I/O. Its folder's `provider.ts` has the rest, and exports `connect`. */
export interface ProviderDefinition {
  readonly folder: string;
  /** For messages. */
  readonly title: string;
  /** The usual one first. */
  readonly classKinds: readonly ClassKind[];
  readonly labelDomain?: LabelDomain;
  /** What drivers will publish for a node of one of its types, for dynamic resource allocation. */
  devicesOf?(type: InstanceType): readonly Device[];
  readonly entry?: ProviderEntry;
  isSetUpFor(cluster: ClusterConfig): boolean;
  /** For a provider that calls AWS. The cluster's own account comes first. */
  accountsOf?(cluster: ClusterConfig): MachineAccount[];
  /** Its rights in each of those accounts. */
  permissions?(scope: PermissionScope): Permission[];
  /** For a provider whose own objects are in a management cluster: their API groups, and its rights there. */
  readonly management?: { readonly groups: RegExp; rules(options: Required<ManifestOptions>): PolicyRule[] };
}

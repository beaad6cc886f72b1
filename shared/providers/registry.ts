import type { ClusterConfig } from '../deployment/cluster-config.ts';
import type { Cluster } from '../deployment/schema.ts';
import type { NodeClaim } from '../model/api/node-claim.ts';
import type { NodePool } from '../model/api/node-pool.ts';
import type { Device } from '../model/devices/device.ts';
import type { Kind } from '../model/kinds.ts';
import type { InstanceType } from '../model/market.ts';
import type { ClassKind, MachineAccount, ProviderDefinition } from './definition.ts';
import * as registered from './registered.ts';

const isDefault = ({ entry }: ProviderDefinition): boolean => entry !== undefined && entry.key === undefined;

/** The default one first. */
export const PROVIDERS: readonly ProviderDefinition[] = Object.values(registered).sort(
  (a, b) => Number(isDefault(b)) - Number(isDefault(a)),
);

export const NODE_CLASSES: readonly ClassKind[] = PROVIDERS.flatMap(({ classKinds }) => classKinds);

/** The node classes that Joiner serves. Pools and claims of any other class kind are never touched. */
export const CLASS_KINDS: readonly Kind[] = NODE_CLASSES.map(({ kind }) => kind);

export const classKindOf = (ref: Pick<Kind, 'group' | 'kind'>): Kind | undefined =>
  CLASS_KINDS.find(({ group, kind }) => group === ref.group && kind === ref.kind);

export const classNamed = (name: string | undefined): ClassKind | undefined =>
  NODE_CLASSES.find(({ kind }) => kind.kind === name);

export const isServed = ({ spec }: NodeClaim | NodePool): boolean =>
  classKindOf('template' in spec ? spec.template.spec.nodeClassRef : spec.nodeClassRef) !== undefined;

export const providerOfClass = (name: string | undefined): ProviderDefinition | undefined =>
  PROVIDERS.find(({ classKinds }) => classKinds.some(({ kind }) => kind.kind === name));

/** The provider that a cluster's entry in `joiner.yaml` chooses. */
export const providerOf = (cluster?: Cluster): ProviderDefinition | undefined =>
  PROVIDERS.find(({ entry }) => entry?.key && cluster?.[entry.key]) ?? PROVIDERS.find(isDefault);

export const accountsOf = (cluster: ClusterConfig): MachineAccount[] =>
  PROVIDERS.flatMap((provider) => provider.accountsOf?.(cluster) ?? []);

export const devicesOfType = (type: InstanceType): Device[] =>
  PROVIDERS.flatMap((provider) => provider.devicesOf?.(type) ?? []);

import { accountOf } from '../../../model/account.ts';
import { digest } from '../../../model/digest.ts';
import { parseQuantity } from '../../../model/resources.ts';
import { amiFamilyOf, type Ec2NodeClass } from '../api/ec2-node-class.ts';
import type { LaunchTemplateNodeClass } from '../api/launch-template-node-class.ts';
import { writtenDiskRule } from './disks.ts';

/** A machine in no placement group still has that trait, so that selecting a group drifts it. */
export const NONE = 'none';

export const securityGroupsTrait = (ids: readonly string[]): string => [...new Set(ids)].sort().join(',');

export const templateTrait = (id: string, version: string | number): string => `${id}:${version}`;

/** Drops what is unset or empty, so that `tags: {}`, no `tags` and a field from a later release all hash alike. */
function pruned(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(pruned) : undefined;
  if (value === null || typeof value !== 'object') return value ?? undefined;
  const entries = Object.entries(value).flatMap(([key, inner]) => {
    const kept = pruned(inner);
    return kept === undefined ? [] : [[key, kept]];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/**
 * Machines carry these hashes, so what goes into `v1` must never change. To hash differently, add a version and
 * accept both.
 */
const hashV1 = (fields: object): string => `v1:${digest(pruned(fields) ?? {})}`;

const inAnyOrder = (items: readonly object[] = []): string[] => items.map((item) => digest(pruned(item) ?? {})).sort();

export const caHash = (caBundle: string): string => hashV1({ caBundle });

/** Selectors are left out: what they resolve to is compared instead, so rewording one drifts nothing. */
export function ec2ClassHash({ metadata, spec }: Ec2NodeClass): string {
  const disks = spec.blockDeviceMappings?.map((disk) => ({
    ...disk,
    ebs: { ...disk.ebs, volumeSize: parseQuantity('storage', disk.ebs?.volumeSize ?? 0) },
  }));
  return hashV1({
    account: accountOf({ metadata }),
    family: amiFamilyOf(spec),
    role: spec.role,
    instanceProfile: spec.instanceProfile,
    tags: spec.tags,
    userData: spec.userData || undefined,
    kubelet: spec.kubelet,
    disks: inAnyOrder(disks),
    diskRule: writtenDiskRule(metadata),
    instanceStorePolicy: spec.instanceStorePolicy,
    metadataOptions: spec.metadataOptions,
    detailedMonitoring: spec.detailedMonitoring || undefined,
    associatePublicIPAddress: spec.associatePublicIPAddress,
    networkInterfaces: inAnyOrder(spec.networkInterfaces),
    connectionTracking: spec.connectionTracking,
    cpuOptions: spec.cpuOptions,
    context: spec.context || undefined,
  });
}

export const templateClassHash = ({ metadata, spec }: LaunchTemplateNodeClass): string =>
  hashV1({ account: accountOf({ metadata }), tags: spec.tags });

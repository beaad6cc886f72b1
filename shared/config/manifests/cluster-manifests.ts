import {
  JOINER_NAMESPACE,
  type Manifest,
  type ManifestOptions,
  manifest,
  withDefaults,
} from '../../deployment/manifest.ts';
import { KIND } from '../../model/kinds.ts';
import { crds } from './crds.ts';
import { flowSchema } from './flow-schema.ts';
import { nodeDeletionPolicy } from './node-deletion-policy.ts';
import { podWritePolicy } from './pod-write-policy.ts';
import { rbac } from './rbac.ts';

/** A buffer lives beside the workloads that it names; every other kind lives with the pools. */
const holderOf = ({ metadata }: Manifest): 'nodes' | 'pools' =>
  metadata.name.startsWith(`${KIND.capacityBuffer.plural}.`) ? 'nodes' : 'pools';

/** All that one API server needs, in an order that applies. */
export function clusterManifests(options: ManifestOptions = {}): Manifest[] {
  const { holds, subjects, surge } = withDefaults(options);
  const hasNodes = holds.includes('nodes');
  return [
    ...(hasNodes ? [manifest('v1', 'Namespace', { name: JOINER_NAMESPACE }, {})] : []),
    ...crds().filter((crd) => holds.includes(holderOf(crd))),
    // Before the right that it narrows.
    ...(hasNodes ? podWritePolicy(subjects, surge) : []),
    ...rbac(options),
    flowSchema(subjects),
    ...(hasNodes ? nodeDeletionPolicy(subjects) : []),
  ];
}

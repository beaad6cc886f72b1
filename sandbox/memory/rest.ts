import { MOVE_ANNOTATION } from '../../shared/model/records/moves.ts';
import { DISRUPTED_TAINT } from '../../shared/model/taints.ts';
import type { Cluster } from './cluster.ts';
import { conditionOf, isDeleting, type Stored } from './kube/objects.ts';

const names = (objects: readonly Stored<unknown>[]): string[] => objects.map(({ metadata }) => metadata.name);

/** What is still under way in a cluster, as sentences. None means that it is at rest. */
export function unrest(cluster: Cluster, allowPending = false): string[] {
  const { claims, nodes, pods, instances } = cluster;
  const claimed = new Set(claims.map(({ status }) => status?.providerID?.split('/').at(-1)));
  const found = {
    'pods are not running': allowPending ? [] : cluster.pendingPods,
    'objects are being deleted': names([...claims, ...nodes, ...pods].filter(isDeleting)),
    'claims are not initialized': names(claims.filter((claim) => conditionOf(claim, 'Initialized')?.status !== 'True')),
    'nodes are tainted for disruption': names(
      nodes.filter(({ spec }) => spec?.taints?.some(({ key }) => key === DISRUPTED_TAINT.key)),
    ),
    'claims are in a move': names(claims.filter(({ metadata }) => metadata.annotations?.[MOVE_ANNOTATION.move])),
    'instances have no claim': instances
      .filter(({ id, state, poweredOff }) => !claimed.has(id) && !(state === 'stopped' && poweredOff))
      .map(({ id }) => id),
    'claims have no running instance': names(
      claims.filter(
        ({ status: { providerID = '' } = {} }) =>
          providerID.startsWith('aws:') &&
          !instances.some(({ id, state }) => state === 'running' && providerID.endsWith(id)),
      ),
    ),
  };
  return Object.entries(found)
    .filter(([, which]) => which.length > 0)
    .map(([what, which]) => `In ${cluster.name}, ${which.length} ${what}: ${which.slice(0, 5).join(', ')}.`);
}

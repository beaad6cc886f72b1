import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { labelsOf, type Pod, podKey } from '../../../shared/model/pod.ts';

/** The label by which a Deployment's ReplicaSet holds its pods. */
export const TEMPLATE_HASH_LABEL = 'pod-template-hash';

/** Tells the only replica of a Deployment, where it is safe for two of it to run for a while. */
export function loneReplicaFinder({ workloads, volumeClaims }: ClusterView): (pod: Pod) => boolean {
  const single = workloads.filter(({ replicas }) => replicas === 1);
  const deployments = new Set(
    single.filter(({ kind, strategy }) => kind === 'Deployment' && strategy !== 'Recreate').map(podKey),
  );
  const replicaSets = new Set(
    single
      .filter(({ kind, owner }) => kind === 'ReplicaSet' && owner?.kind === 'Deployment')
      .filter(({ namespace, owner }) => deployments.has(`${namespace}/${owner?.name}`))
      .map(podKey),
  );
  const shareable = new Set(
    volumeClaims.filter(({ accessModes }) => !accessModes.some((mode) => mode.startsWith('ReadWriteOnce'))).map(podKey),
  );
  return (pod) =>
    pod.ready &&
    pod.deletedAt === undefined &&
    pod.owner?.kind === 'ReplicaSet' &&
    replicaSets.has(`${pod.namespace}/${pod.owner.name}`) &&
    TEMPLATE_HASH_LABEL in labelsOf(pod) &&
    (pod.volumeClaims ?? []).every((name) => shareable.has(`${pod.namespace}/${name}`));
}

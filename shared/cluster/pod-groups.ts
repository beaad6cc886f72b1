import { hasStatus, type Kube } from '../kube/kube.ts';
import type { ClusterView } from '../model/cluster-view.ts';
import type { KubeObject } from '../model/kinds.ts';
import { POD_GROUP_KINDS } from '../model/kubernetes/pod-group.ts';

/** Reads the PodGroups that waiting pods name. A cluster with no such pod makes no call, and needs no CRD. */
export async function podGroupsFor(kube: Kube, { pods }: ClusterView): Promise<KubeObject[]> {
  const groups = new Set(pods.flatMap(({ gang, nodeName }) => (gang && !nodeName ? gang.split('/')[0] : [])));
  const lists = [...groups].map(async (group) => {
    for (const kind of POD_GROUP_KINDS.filter((each) => each.group === group)) {
      try {
        return await kube.list(kind);
      } catch (error) {
        // The rights that an earlier release installed leave these out, and its pods are then bought for one by one.
        if (!hasStatus(error, 404) && !hasStatus(error, 403)) throw error;
      }
    }
    return [];
  });
  return (await Promise.all(lists)).flat();
}

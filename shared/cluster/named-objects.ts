import { hasStatus, type Kube } from '../kube/kube.ts';
import type { ClusterView } from '../model/cluster-view.ts';
import { DEVICE_KIND } from '../model/devices/objects.ts';
import { claimsDevices, unservedResources, usesDevices } from '../model/devices/with-devices.ts';
import type { Kind, KubeObject } from '../model/kinds.ts';
import { POD_GROUP_KINDS } from '../model/kubernetes/pod-group.ts';

/** From the first of these versions that is served. The rights that an earlier release installed leave them all out. */
async function listIfAllowed(kube: Kube, versions: readonly Kind[]): Promise<KubeObject[]> {
  for (const kind of versions) {
    try {
      return await kube.list(kind);
    } catch (error) {
      if (!hasStatus(error, 404) && !hasStatus(error, 403)) throw error;
    }
  }
  return [];
}

/** PodGroups and the objects of dynamic resource allocation. A cluster whose pods name none makes no call, and needs no CRD. */
export async function objectsNamedIn(kube: Kube, view: ClusterView): Promise<KubeObject[]> {
  const groups = new Set(view.pods.flatMap(({ gang, nodeName }) => (gang && !nodeName ? gang.split('/')[0] : [])));
  const { deviceClass, ...others } = DEVICE_KIND;
  const classes =
    claimsDevices(view) || unservedResources(view).size > 0 ? await listIfAllowed(kube, [deviceClass]) : [];
  const wanted = [
    ...[...groups].map((group) => POD_GROUP_KINDS.filter((kind) => kind.group === group)),
    ...(usesDevices(view, classes) ? Object.values(others).map((kind) => [kind]) : []),
  ];
  return [...classes, ...(await Promise.all(wanted.map((versions) => listIfAllowed(kube, versions)))).flat()];
}

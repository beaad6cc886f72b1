import type { V1ResourceClaimTemplate, V1ResourceSlice } from '@kubernetes/client-node';
import { DEVICE_KIND } from '../../../shared/model/devices/objects.ts';
import { sumBy } from '../../../shared/model/ranking.ts';
import type { Pod, Stored } from '../kube/objects.ts';
import type { ObjectStore } from '../kube/store.ts';
import type { Filter } from './filters.ts';

/** By class. */
function countsOf(store: ObjectStore, { metadata: { namespace }, spec }: Pod): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { resourceClaimTemplateName: name = '' } of spec.resourceClaims ?? []) {
    const template = store.find(DEVICE_KIND.template)?.get({ namespace, name }) as
      | Stored<V1ResourceClaimTemplate>
      | undefined;
    for (const { exactly } of template?.spec.spec.devices?.requests ?? [{ exactly: undefined }]) {
      const { deviceClassName = 'unknown', count = 1 } = exactly ?? {};
      counts.set(deviceClassName, (counts.get(deviceClassName) ?? 0) + count);
    }
  }
  return counts;
}

/** It only counts, and takes a class to be all the devices of the driver of its name. The real scheduler tests the rest. */
export function deviceFilters(store: ObjectStore, pod: Pod): Filter[] {
  if (!pod.spec.resourceClaims) return [];
  const slices = (store.find(DEVICE_KIND.slice)?.list() ?? []) as Stored<V1ResourceSlice>[];
  return [...countsOf(store, pod)].map(([driver, count]) => ({
    refusal: 'cannot allocate all claims',
    allows({ node, pods }) {
      const own = slices.filter(({ spec }) => spec.driver === driver && spec.nodeName === node.metadata.name);
      return (
        count + sumBy(pods, (other) => countsOf(store, other).get(driver) ?? 0) <=
        sumBy(own, ({ spec }) => spec.devices?.length ?? 0)
      );
    },
  }));
}

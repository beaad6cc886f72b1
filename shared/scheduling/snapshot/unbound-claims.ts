import type { ClusterView } from '../../model/cluster-view.ts';
import { LABEL } from '../../model/labels.ts';
import { once } from '../../model/memo.ts';
import { NODE_NAME_FIELD, podKey } from '../../model/pod.ts';
import type { Requirement, Selector } from '../../model/requirements.ts';
import { type StorageCapacity, type StorageClass, suitsClaim, type VolumeClaim } from '../../model/storage.ts';
import type { Mount } from './volumes.ts';

export type VolumeSource = Pick<Mount, 'driver' | 'nodeTerms' | 'problem'>;

const NO_PROVISIONER = 'kubernetes.io/no-provisioner';

/** An empty term allows no node, so this stands for one that allows all. */
const ANY_NODE: Selector = [{ key: NODE_NAME_FIELD, operator: 'Exists' }];

const isRegional = (key: string): boolean => /(zone|zone-id|region)$/.test(key);

/** Of several default classes, Kubernetes takes the newest, and then the first by name. */
const defaultOf = (classes: readonly StorageClass[]): StorageClass | undefined =>
  classes
    .filter(({ isDefault }) => isDefault)
    .sort((a, b) => (b.createdAt ?? 0) - (a.createdAt ?? 0) || (a.name < b.name ? -1 : 1))[0];

/** Where the driver has room for the volume. Undefined means anywhere. */
function termsWithRoom(reports: readonly StorageCapacity[], bytes: number): Selector[] | undefined {
  const roomy = reports.flatMap(({ nodes, bytes: room }) =>
    nodes && room >= bytes ? [nodes.length > 0 ? nodes : ANY_NODE] : [],
  );
  const rules = reports.flatMap(({ nodes = [] }) => nodes);
  const ofNodes = rules.filter(({ key }) => !isRegional(key));
  if (ofNodes.length === 0) return reports.length > 0 ? roomy : undefined;
  // Storage that is inside nodes comes with each new one.
  const unreported = [...Map.groupBy(ofNodes, ({ key }) => key)].map(
    ([key, alike]): Requirement => ({ key, operator: 'NotIn', values: alike.flatMap(({ values = [] }) => values) }),
  );
  return [...roomy, unreported];
}

/** Where a claim that has no volume yet can get one: from a volume that is waiting, or from its class. */
export function volumeSourceFinder(view: ClusterView): (claim: VolumeClaim) => VolumeSource {
  const fallback = defaultOf(view.storageClasses);
  const keptFor = once(() => Map.groupBy(view.volumes, ({ claim }) => claim));
  const reporting = new Set(view.csiDrivers.filter((each) => each.reportsCapacity).map(({ name }) => name));
  const reportsByClass = Map.groupBy(view.storageCapacities, ({ storageClassName }) => storageClassName);

  function provisioned({ name, driver, nodeTerms: allowed }: StorageClass, { bytes = 0 }: VolumeClaim): VolumeSource {
    const roomy = reporting.has(driver) ? termsWithRoom(reportsByClass.get(name) ?? [], bytes) : undefined;
    if (roomy?.length === 0) return { problem: `is larger than any CSIStorageCapacity of StorageClass ${name}` };
    const both = allowed && roomy?.flatMap((room) => allowed.map((term) => [...term, ...room]));
    return { driver, nodeTerms: both ?? roomy ?? allowed };
  }

  return (claim) => {
    const wanted = claim.storageClassName;
    const storageClass = wanted === undefined ? fallback : view.storageClasses.find(({ name }) => name === wanted);
    if (!storageClass)
      return {
        problem: wanted ? `names StorageClass ${wanted}, which does not exist` : 'is not bound and has no StorageClass',
      };
    if (!storageClass.waitsForConsumer)
      return { problem: `is not bound yet, and StorageClass ${storageClass.name} binds immediately` };
    const [reserved] = keptFor().get(podKey(claim)) ?? [];
    if (reserved && !claim.volumeName) return reserved;
    if (storageClass.driver !== NO_PROVISIONER) return provisioned(storageClass, claim);

    const waiting = (keptFor().get(undefined) ?? []).filter((volume) => suitsClaim(volume, claim, storageClass.name));
    const terms = waiting.flatMap(({ nodeTerms = [ANY_NODE] }) => nodeTerms);
    // A new node may bring local disks of its own, which an agent then makes into volumes.
    const isLocal = terms.length === 0 || terms.flat().some(({ key }) => key === LABEL.hostname);
    return isLocal ? { nodeTerms: storageClass.nodeTerms } : { driver: waiting[0]?.driver, nodeTerms: terms };
  };
}

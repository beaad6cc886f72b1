import type { ClusterView } from '../cluster-view.ts';
import type { KubeObject } from '../kinds.ts';
import { LABEL, typeNameOf } from '../labels.ts';
import type { Device } from './device.ts';
import { publishedDevices } from './published.ts';

/** What real nodes have published, by `<NodePool>/<type>`. A node of no pool has the empty name, and teaches every pool. */
export type LearnedDevices = ReadonlyMap<string, readonly Device[]>;

/** The node with the most devices speaks for its type, since another's may have failed or not be published yet. */
export function devicesOfNodes({ nodes }: Pick<ClusterView, 'nodes'>, objects: readonly KubeObject[]): LearnedDevices {
  const published = publishedDevices(objects);
  const learned = new Map<string, Device[]>();
  for (const { name, labels } of nodes) {
    const key = `${labels[LABEL.nodePool] ?? ''}/${typeNameOf(labels)}`;
    const devices = published.get(name) ?? [];
    if (devices.length > (learned.get(key)?.length ?? 0))
      learned.set(
        key,
        devices.map(({ isTaken: _, ...device }) => device),
      );
  }
  return learned;
}

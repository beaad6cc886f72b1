import { SECOND_MS } from '../../../shared/model/time.ts';
import type { Metadata } from '../kube/objects.ts';
import type { Table } from '../kube/table.ts';
import type { Manager } from './manager.ts';

/** The real collector looks every 20 seconds, and waits 40 more in case the Node comes back. */
const STRANDED_POD_MS = 50 * SECOND_MS;

/** Deletes objects whose owners have all gone, and pods whose node has. */
export function runGarbageCollector(manager: Manager): void {
  const { store } = manager;
  const alive = new Set(store.tables.flatMap((table) => table.list().map(({ metadata }) => metadata.uid)));
  const dependents = new Map<string, Map<string, { table: Table; metadata: Metadata }>>();

  const collect = manager.queue((ownerUid: string) => {
    for (const { table, metadata } of dependents.get(ownerUid)?.values() ?? []) {
      const owners = table.get(metadata)?.metadata.ownerReferences;
      if (owners?.length && owners.every(({ uid }) => !alive.has(uid))) table.delete(metadata);
    }
    dependents.delete(ownerUid);
  });

  store.onChange((table, { type, object: { metadata } }) => {
    if (type === 'DELETED') {
      alive.delete(metadata.uid);
      for (const { uid } of metadata.ownerReferences ?? []) dependents.get(uid)?.delete(metadata.uid);
      if (dependents.has(metadata.uid)) collect(metadata.uid);
      return;
    }
    alive.add(metadata.uid);
    for (const { uid } of metadata.ownerReferences ?? []) {
      dependents.set(uid, (dependents.get(uid) ?? new Map()).set(metadata.uid, { table, metadata }));
      if (!alive.has(uid)) collect(uid);
    }
  });

  const clear = manager.queue((name: string) => {
    if (store.nodes.get({ name })) return;
    for (const { metadata } of store.podsOn(name)) store.pods.delete(metadata, { gracePeriodSeconds: 0 });
  });
  store.nodes.onChange(({ type, object: { metadata } }) => {
    if (type !== 'DELETED') return;
    if (store.podsOn(metadata.name).length > 0) clear(metadata.name, STRANDED_POD_MS);
  });
}

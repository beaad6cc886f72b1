import { isDeepStrictEqual } from 'node:util';
import type { ViewEntry } from '../../shared/model/cluster-view.ts';
import { KIND, type KubeObject } from '../../shared/model/kinds.ts';
import { compact } from '../../shared/model/kubernetes/metadata.ts';
import { createInterner } from '../../shared/model/kubernetes/shape.ts';
import { decodeSnapshot, encodeSnapshot } from '../../shared/state/snapshot.ts';
import { createReader } from '../../shared/view/reader.ts';

/** An object came, went, or changed in a way that a view shows. */
export interface Change {
  readonly before?: ViewEntry;
  readonly after?: ViewEntry;
}

const keyOf = ({ namespace, name }: { namespace?: string; name?: string }): string =>
  namespace ? [namespace, name].join('/') : (name ?? '');

const keyOfEntry = ({ item }: ViewEntry): string => keyOf('metadata' in item ? item.metadata : item);

/** Keeps of an entry only what a snapshot or a wake depends on. */
function trimmed(entry: ViewEntry): ViewEntry {
  if (entry.list === 'pods' && entry.item.nodeName) {
    const { uid: _uid, ...item } = entry.item;
    return { list: 'pods', item };
  }
  if (entry.list !== 'claims') return entry;
  // A claim's requirements never change, and can name hundreds of instance types.
  return { list: 'claims', item: { ...entry.item, spec: { ...entry.item.spec, requirements: [] } } };
}

/** A kubelet's heartbeat gives its Node a new version and nothing else. A restored pod has fields that are undefined. */
const comparable = (entry: ViewEntry): object =>
  entry.list === 'nodes' ? { ...entry.item, resourceVersion: '' } : compact(entry.item);

/** One cluster's objects, boiled down to what a view holds. */
export class Mirror {
  /** Whether a snapshot made now would differ from the last. */
  changed = true;
  readonly #byKind = new Map<string, Map<string, ViewEntry>>();
  /** For each kind that is being listed again, the keys that the list has not shown yet. */
  readonly #unseen = new Map<string, Set<string>>();
  readonly #intern = createInterner();
  readonly #read = createReader(this.#intern);
  readonly #onChange: (change: Change) => void;

  constructor(onChange: (change: Change) => void) {
    this.#onChange = onChange;
  }

  get size(): number {
    return [...this.#byKind.values()].reduce((total, entries) => total + entries.size, 0);
  }

  all(kind: string): Map<string, ViewEntry> {
    const entries = this.#byKind.get(kind) ?? new Map<string, ViewEntry>();
    this.#byKind.set(kind, entries);
    return entries;
  }

  find(kind: string, name: { namespace?: string; name: string }): ViewEntry | undefined {
    return this.#byKind.get(kind)?.get(keyOf(name));
  }

  put(kind: string, object: KubeObject): void {
    const entry = this.#read(object);
    if (!entry) return;
    const key = keyOfEntry(entry);
    const [before, after] = [this.all(kind).get(key), trimmed(entry)];
    this.#unseen.get(kind)?.delete(key);
    this.all(kind).set(key, after);
    if (!before || !isDeepStrictEqual(comparable(before), comparable(after))) this.#note(kind, { before, after });
  }

  remove(kind: string, object: KubeObject): void {
    this.#drop(kind, keyOf(object.metadata));
  }

  /** A list updates the mirror in place, so that a large cluster is never held twice. */
  beginList(kind: string): () => void {
    const unseen = new Set(this.all(kind).keys());
    this.#unseen.set(kind, unseen);
    return () => {
      this.#unseen.delete(kind);
      for (const key of unseen) this.#drop(kind, key);
    };
  }

  encode(clusterUid: string): Uint8Array {
    this.changed = false;
    const kinds = [...this.#byKind].filter(([kind]) => kind !== KIND.nodeClaim.kind);
    return encodeSnapshot({ clusterUid, entries: new Map(kinds.map(([kind, entries]) => [kind, entries.values()])) });
  }

  /** Fills an empty mirror from a snapshot, and gives the UID of the cluster that it is of. */
  restore(bytes: Uint8Array): string | undefined {
    const decoded = decodeSnapshot(bytes, this.#intern);
    // A watch would never fill in what an earlier release left out of objects that do not change.
    const snapshot = decoded?.isOutdated ? undefined : decoded;
    for (const [kind, entries] of snapshot?.entries ?? []) {
      for (const entry of entries) this.all(kind).set(keyOfEntry(entry), entry);
    }
    this.changed = !snapshot;
    return snapshot?.clusterUid;
  }

  #drop(kind: string, key: string): void {
    const before = this.all(kind).get(key);
    this.all(kind).delete(key);
    // Snapshots leave claims out, so after a hand-over one can go that this mirror never held.
    if (before || kind === KIND.nodeClaim.kind) this.#note(kind, { before });
  }

  #note(kind: string, change: Change): void {
    if (kind !== KIND.nodeClaim.kind) this.changed = true;
    this.#onChange(change);
  }
}

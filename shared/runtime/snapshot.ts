import { gunzipSync, gzipSync } from 'node:zlib';
import { z } from 'zod';
import type { Intern } from '../model/kubernetes/shape.ts';
import type { ViewEntry } from '../model/kubernetes/view.ts';
import type { Pod, PodShape } from '../model/pod.ts';

/** Raise it whenever the model's types change. A reader lists the cluster in place of a snapshot of another version. */
export const SNAPSHOT_VERSION = 1;

/** A cluster as the relay mirrors it: all that a view holds but its claims, which are always read live. */
export interface Snapshot {
  readonly clusterUid: string;
  /** By the kind of object that each was read from. */
  readonly entries: ReadonlyMap<string, Iterable<ViewEntry>>;
}

type Draft = { -readonly [Field in keyof Pod]: Pod[Field] };
type OwnFields = 'name' | 'nodeName' | 'createdAt' | 'startedAt' | 'uid' | 'ownLabels' | 'volumeClaims';

/** The model wrote these and gzip's checksum guards them, so they are not parsed a second time. */
const written = <Value>() => z.custom<Value>((value) => typeof value === 'object' && value !== null);

/** Pods alike in all but their names, nodes and times, in columns. */
const podGroup = z.object({
  shape: z.string(),
  common: written<Omit<Pod, OwnFields | 'shape'>>(),
  names: written<string[]>(),
  /** Into `nodeNames`, or -1. */
  nodes: written<number[]>(),
  /** Milliseconds after the pod before. */
  created: written<number[]>(),
  /** Milliseconds after its creation. */
  started: written<(number | null)[]>(),
  /** By position, for the pods that have any. */
  own: written<Record<number, Pick<Pod, 'uid' | 'ownLabels' | 'volumeClaims'>>>(),
});
type PodGroup = z.infer<typeof podGroup>;

const stored = z.object({
  version: z.literal(SNAPSHOT_VERSION),
  clusterUid: z.string(),
  shapes: z.array(written<PodShape>()),
  nodeNames: z.array(z.string()),
  pods: z.array(podGroup),
  others: z.record(z.string(), z.array(written<ViewEntry>())),
});
type Stored = z.infer<typeof stored>;

function packPods(pods: readonly Pod[]): Pick<Stored, 'shapes' | 'nodeNames' | 'pods'> {
  const shapes = new Map<string, PodShape>();
  const nodeIndexes = new Map<string, number>();
  const groups = new Map<string, { group: PodGroup; lastCreatedAt: number }>();
  for (const pod of pods) {
    const { name, nodeName, createdAt, startedAt, uid, ownLabels, volumeClaims, shape, ...common } = pod;
    const key = shape.id + JSON.stringify(common);
    let open = groups.get(key);
    if (!open) {
      const group = { shape: shape.id, common, names: [], nodes: [], created: [], started: [], own: {} };
      open = { group, lastCreatedAt: 0 };
      groups.set(key, open);
      shapes.set(shape.id, shape);
    }
    const { group } = open;
    if (nodeName !== undefined && !nodeIndexes.has(nodeName)) nodeIndexes.set(nodeName, nodeIndexes.size);
    const keptUid = nodeName === undefined ? uid : undefined;
    if (keptUid || ownLabels || volumeClaims) group.own[group.names.length] = { uid: keptUid, ownLabels, volumeClaims };
    group.names.push(name);
    group.nodes.push(nodeIndexes.get(nodeName ?? '') ?? -1);
    group.created.push(createdAt - open.lastCreatedAt);
    group.started.push(startedAt === undefined ? null : startedAt - createdAt);
    open.lastCreatedAt = createdAt;
  }
  const packed = Array.from(groups.values(), ({ group }) => group);
  return { shapes: [...shapes.values()], nodeNames: [...nodeIndexes.keys()], pods: packed };
}

function* unpackPods({ shapes, nodeNames, pods }: Stored, intern: Intern): Generator<ViewEntry> {
  const shapesById = new Map(shapes.map(({ id, ...fields }) => [id, intern(fields)]));
  for (const { shape: shapeId, common, names, nodes, created, started, own } of pods) {
    const shape = shapesById.get(shapeId);
    if (!shape) throw new Error(`The snapshot lacks pod shape ${shapeId}.`);
    let createdAt = 0;
    for (const [index, name] of names.entries()) {
      createdAt += created[index] ?? 0;
      const [nodeName, startedAfter] = [nodeNames[nodes[index] ?? -1], started[index]];
      const item: Draft = Object.assign({ name, shape, createdAt }, common, own[index]);
      if (nodeName !== undefined) item.nodeName = nodeName;
      if (typeof startedAfter === 'number') item.startedAt = createdAt + startedAfter;
      yield { list: 'pods', item };
    }
  }
}

export function encodeSnapshot({ clusterUid, entries }: Snapshot): Uint8Array {
  const pods: Pod[] = [];
  const others: Stored['others'] = {};
  for (const [kind, ofKind] of entries) {
    others[kind] = [];
    for (const entry of ofKind) {
      if (entry.list === 'pods') pods.push(entry.item);
      else others[kind].push(entry);
    }
  }
  const snapshot: Stored = { version: SNAPSHOT_VERSION, clusterUid, ...packPods(pods), others };
  // Higher levels take several times as long to save a tenth, and a pending pod waits for this.
  return gzipSync(JSON.stringify(snapshot), { level: 3 });
}

/** Templates share their shape with their pods, as they do when read from a cluster. */
function withSharedShape(entry: ViewEntry, intern: Intern): ViewEntry {
  if (!('template' in entry.item)) return entry;
  const { id: _id, ...fields } = entry.item.template.shape;
  Object.assign(entry.item.template, { shape: intern(fields) });
  return entry;
}

/** Undefined for a snapshot of another version. One that is damaged throws. */
export function decodeSnapshot(bytes: Uint8Array, intern: Intern): Snapshot | undefined {
  const json: unknown = JSON.parse(gunzipSync(bytes).toString());
  if (Object(json).version !== SNAPSHOT_VERSION) return undefined;
  const snapshot = stored.parse(json);
  const entries = new Map<string, ViewEntry[]>();
  for (const [kind, ofKind] of Object.entries(snapshot.others)) {
    entries.set(
      kind,
      ofKind.map((entry) => withSharedShape(entry, intern)),
    );
  }
  entries.set('Pod', [...(entries.get('Pod') ?? []), ...unpackPods(snapshot, intern)]);
  return { clusterUid: snapshot.clusterUid, entries };
}

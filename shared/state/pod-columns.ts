import { z } from 'zod';
import { memo } from '../model/memo.ts';
import type { Pod, PodShape } from '../model/pod.ts';
import { SECOND_MS } from '../model/time.ts';

const OWN_FIELDS = ['name', 'nodeName', 'createdAt', 'startedAt', 'uid', 'ownLabels', 'volumeClaims', 'shape'] as const;
const IS_OWN: ReadonlySet<string> = new Set(OWN_FIELDS);

type Common = Omit<Pod, (typeof OWN_FIELDS)[number]>;

const written = <Value>() => z.custom<Value>((value) => typeof value === 'object' && value !== null);

/** Pods alike in all but their names, nodes and times. */
const podColumnGroup = z.object({
  shape: z.string(),
  common: written<Common>(),
  /** What all of their names begin with. */
  prefix: z.string(),
  names: written<string[]>(),
  /** Into `nodeNames`, or -1. */
  nodes: written<number[]>(),
  /** Seconds after the pod before. */
  created: written<number[]>(),
  /** Seconds after its creation. */
  started: written<(number | null)[]>(),
  /** By position, for the pods that have any. */
  own: written<Record<number, Pick<Pod, 'uid' | 'ownLabels' | 'volumeClaims'>>>(),
});
type PodColumnGroup = z.infer<typeof podColumnGroup>;

export const podColumns = z.object({ nodeNames: z.array(z.string()), pods: z.array(podColumnGroup) });
type PodColumns = z.infer<typeof podColumns>;

/** Equal for pods of one group. JSON would say the same, and take most of a snapshot's time. */
function keyOf(pod: Pod): string {
  let key = pod.shape.id;
  for (const field in pod) {
    if (field === 'owner') key += `\n${pod.owner?.kind}/${pod.owner?.name}`;
    else if (field === 'doNotDisrupt') key += `\n${JSON.stringify(pod.doNotDisrupt)}`;
    else if (!IS_OWN.has(field)) key += `\n${field}=${pod[field as keyof Common]}`;
  }
  return key;
}

function prefixOf(pods: readonly Pod[]): string {
  let prefix = pods[0]?.name ?? '';
  for (const { name } of pods) while (!name.startsWith(prefix)) prefix = prefix.slice(0, -1);
  return prefix;
}

function groupOf(first: Pod, pods: readonly Pod[], indexOfNode: (name: string) => number): PodColumnGroup {
  const common = Object.fromEntries(Object.entries(first).filter(([field]) => !IS_OWN.has(field))) as Common;
  const prefix = prefixOf(pods);
  const group: PodColumnGroup = {
    shape: first.shape.id,
    common,
    prefix,
    names: [],
    nodes: [],
    created: [],
    started: [],
    own: {},
  };
  let lastCreatedAt = 0;
  for (const { name, nodeName, createdAt, startedAt, uid, ownLabels, volumeClaims } of pods) {
    const keptUid = nodeName === undefined ? uid : undefined;
    if (keptUid || ownLabels || volumeClaims) group.own[group.names.length] = { uid: keptUid, ownLabels, volumeClaims };
    group.names.push(name.slice(prefix.length));
    group.nodes.push(nodeName === undefined ? -1 : indexOfNode(nodeName));
    group.created.push((createdAt - lastCreatedAt) / SECOND_MS);
    group.started.push(startedAt === undefined ? null : (startedAt - createdAt) / SECOND_MS);
    lastCreatedAt = createdAt;
  }
  return group;
}

/** Some ten bytes a pod once compressed, and each shape once. */
export function packPods(pods: readonly Pod[]): PodColumns & { shapes: PodShape[] } {
  const alike = new Map<string, [Pod, ...Pod[]]>();
  for (const pod of pods) {
    const key = keyOf(pod);
    if (!alike.get(key)?.push(pod)) alike.set(key, [pod]);
  }
  const nodeIndexes = new Map<string, number>();
  const indexOfNode = (name: string): number => memo(nodeIndexes, name, () => nodeIndexes.size);
  const groups = Array.from(alike.values(), (each) => groupOf(each[0], each, indexOfNode));
  const shapes = new Map(Array.from(alike.values(), ([{ shape }]) => [shape.id, shape]));
  return { shapes: [...shapes.values()], nodeNames: [...nodeIndexes.keys()], pods: groups };
}

const toMs = (seconds: number): number => Math.round(seconds * SECOND_MS);

function podsIn(group: PodColumnGroup, shape: PodShape, nodeNames: readonly string[]): Pod[] {
  const { common, prefix, names, nodes, created, started, own } = group;
  const { namespace, owner, phase, ready, graceSeconds, ...rare } = common;
  const hasRare = Object.keys(rare).length > 0;
  let createdAt = 0;
  return names.map((name, index) => {
    createdAt += toMs(created[index] ?? 0);
    const startedAfter = started[index];
    // One literal gives every pod the same layout, which each later walk over them depends on for its speed.
    const pod: Pod = {
      namespace,
      name: prefix + name,
      shape,
      owner,
      nodeName: nodeNames[nodes[index] ?? -1],
      phase,
      ready,
      createdAt,
      startedAt: typeof startedAfter === 'number' ? createdAt + toMs(startedAfter) : undefined,
      graceSeconds,
    };
    return hasRare || own[index] ? Object.assign(pod, rare, own[index]) : pod;
  });
}

/** By shape, then by all of a group but its nodes, whose numbers change from one snapshot to the next. */
export type UnpackedPods = WeakMap<PodShape, ReadonlyMap<string, readonly Pod[]>>;

/** A group that `kept` holds gives the very same pods again, since making 150,000 is much of a large pass. */
export function unpackPods(
  { nodeNames, pods }: PodColumns,
  shapes: ReadonlyMap<string, PodShape>,
  kept?: UnpackedPods,
): (readonly Pod[])[] {
  const unpacked = new Map<PodShape, Map<string, readonly Pod[]>>();
  const groups = pods.map((group) => {
    const shape = shapes.get(group.shape);
    if (!shape) throw new Error(`The snapshot lacks pod shape ${group.shape}.`);
    if (!kept) return podsIn(group, shape, nodeNames);
    const text = JSON.stringify({ ...group, nodes: undefined });
    const before = kept.get(shape)?.get(text);
    const isSame = before?.every(({ nodeName }, index) => nodeName === nodeNames[group.nodes[index] ?? -1]);
    const made = before && isSame ? before : podsIn(group, shape, nodeNames);
    memo(unpacked, shape, () => new Map()).set(text, made);
    return made;
  });
  for (const [shape, byText] of unpacked) kept?.set(shape, byText);
  return groups;
}

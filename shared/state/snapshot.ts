import { gunzipSync, gzipSync } from 'node:zlib';
import { z } from 'zod';
import type { ViewEntry } from '../model/cluster-view.ts';
import { KIND } from '../model/kinds.ts';
import { createInterner, type Intern } from '../model/kubernetes/shape.ts';
import { memo, recentMemo } from '../model/memo.ts';
import type { Pod, PodShape } from '../model/pod.ts';
import { packPods, podColumns, type UnpackedPods, unpackPods } from './pod-columns.ts';
import { reparse } from './reparse.ts';

/** Raise it whenever the model's types change. A reader lists the cluster in place of a version that it does not know. */
export const SNAPSHOT_VERSION = 2;
/** Version 1 lacks only optional fields. */
const version = z.literal([1, SNAPSHOT_VERSION]);

/** A cluster as the relay mirrors it: all that a view holds but its claims, which are always read live. */
export interface StoredSnapshot<Entries extends Iterable<ViewEntry> = readonly ViewEntry[]> {
  readonly clusterUid: string;
  /** An earlier release wrote it, and may have left out what this one reads. */
  readonly isOutdated?: boolean;
  /** By the kind of object that each was read from. */
  readonly entries: ReadonlyMap<string, Entries>;
}

/** The first line. Each pod shape and each other object has a line to itself, so that a reader can tell what is new. */
const head = podColumns.extend({ version, clusterUid: z.string() });

/** The model wrote these and gzip's checksum guards them, so they are not checked a second time. */
type Line = { readonly shape: PodShape } | { readonly kind: string; readonly entry: ViewEntry };

export function encodeSnapshot({ clusterUid, entries }: StoredSnapshot<Iterable<ViewEntry>>): Uint8Array {
  const pods: Pod[] = [];
  const lines: Line[] = [];
  for (const [kind, ofKind] of entries) {
    for (const entry of ofKind) {
      if (entry.list === 'pods') pods.push(entry.item);
      else lines.push({ kind, entry });
    }
  }
  const { shapes, ...columns } = packPods(pods);
  const first: z.infer<typeof head> = { version: SNAPSHOT_VERSION, clusterUid, ...columns };
  const all = [first, ...shapes.map((shape): Line => ({ shape })), ...lines];
  // Higher levels take several times as long to save a tenth, and a pending pod waits for this.
  return gzipSync(all.map((line) => JSON.stringify(line)).join('\n'), { level: 3 });
}

/** Templates share their shape with their pods, as they do when read from a cluster. */
function parseLine(text: string, intern: Intern): Line {
  const line: Line = JSON.parse(text);
  const holder = 'shape' in line ? line : 'template' in line.entry.item && line.entry.item.template;
  if (holder) {
    const { id: _id, ...fields } = holder.shape;
    Object.assign(holder, { shape: intern(fields) });
  }
  return line;
}

/** Gzip's last four bytes give the text's length. One buffer of that size saves joining many. */
function unzip(bytes: Uint8Array): string {
  const stated = Buffer.from(bytes.subarray(-4)).readUInt32LE();
  return gunzipSync(bytes, { chunkSize: Math.min(stated, 1 << 27) + 1024 }).toString();
}

function decode(
  bytes: Uint8Array,
  parseLines: (texts: string[]) => readonly Line[],
  kept?: UnpackedPods,
): StoredSnapshot | undefined {
  const texts = unzip(bytes).split('\n');
  const first: unknown = JSON.parse(texts.shift() ?? '');
  if (!version.safeParse(Object(first).version).success) return undefined;
  const { clusterUid, ...columns } = head.parse(first);
  const shapes = new Map<string, PodShape>();
  const entries = new Map<string, ViewEntry[]>();
  for (const line of parseLines(texts)) {
    if ('shape' in line) shapes.set(line.shape.id, line.shape);
    else memo(entries, line.kind, () => []).push(line.entry);
  }
  const pods = memo(entries, KIND.pod.kind, () => []);
  for (const group of unpackPods(columns, shapes, kept)) for (const item of group) pods.push({ list: 'pods', item });
  return { clusterUid, entries, ...(columns.version < SNAPSHOT_VERSION && { isOutdated: true }) };
}

/** Undefined for a snapshot of an unknown version. One that is damaged throws. */
export const decodeSnapshot = (bytes: Uint8Array, intern: Intern): StoredSnapshot | undefined =>
  decode(bytes, (texts) => texts.map((text) => parseLine(text, intern)));

const internKept = createInterner();
const podsKept: UnpackedPods = new WeakMap();
const lastSnapshot = recentMemo<StoredSnapshot | undefined>(1);

/** The same, for a function that reads one snapshot of a cluster after another, and often the same one again. */
export const decodeNextSnapshot = (bytes: Uint8Array, cluster: string): StoredSnapshot | undefined =>
  lastSnapshot([Buffer.from(bytes).toString('latin1')], () =>
    decode(bytes, (texts) => reparse(`snapshot of ${cluster}`, texts, (text) => parseLine(text, internKept)), podsKept),
  );

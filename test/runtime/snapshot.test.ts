import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { Mirror } from '../../functions/relay/mirror.ts';
import { viewOfEntries } from '../../shared/model/cluster-view.ts';
import { createInterner } from '../../shared/model/kubernetes/shape.ts';
import { decodeNextSnapshot, decodeSnapshot, SNAPSHOT_VERSION } from '../../shared/state/snapshot.ts';
import { viewOf } from '../../shared/view/reader.ts';
import * as build from '../builders/index.ts';

const NOON = Date.UTC(2026, 6, 20, 12);

const OBJECTS = [
  build.nodePool('general'),
  build.ec2NodeClass(),
  build.node('a'),
  build.replicaSet('web', { replicas: 3 }),
  build.daemonSet('logs'),
  build.pdb('web'),
  build.volumeClaim('data'),
  ...[0, 1].map((index) =>
    build.pod(`web-${index}`, {
      labels: { app: 'web' },
      owner: 'ReplicaSet/web',
      nodeName: 'a',
      createdAt: NOON - index * 5000,
    }),
  ),
  build.pod('db-0', {
    nodeName: 'a',
    labels: { 'apps.kubernetes.io/pod-index': '0' },
    volumeClaims: ['data'],
    doNotDisrupt: true,
  }),
  build.pod('waiting', { onePer: 'kubernetes.io/hostname', spread: ['topology.kubernetes.io/zone'], hostPort: 80 }),
  build.pod('broken', { nodeName: 'a', memory: '2GB' }),
];

function encoded(objects = OBJECTS) {
  const mirror = new Mirror(() => {});
  for (const object of objects) mirror.put(object.kind, object);
  return mirror.encode('uid');
}

const viewIn = (bytes) => viewOfEntries([...decodeSnapshot(bytes, createInterner()).entries.values()].flat(), 0);

describe('a snapshot', () => {
  it("gives the view that lists would, but for bound pods' UIDs", () => {
    const listed = viewOf(OBJECTS, 0);
    const pods = listed.pods.map((pod) => (pod.nodeName ? { ...pod, uid: undefined } : pod));
    expect(listed.rejected).toHaveLength(1);
    expect(viewIn(encoded())).toEqual({ ...listed, pods });
  });

  it('keeps a template and its pods on one shape', () => {
    const { pods, workloads } = viewIn(encoded());
    expect(pods[0].shape).toBe(pods[1].shape);
    expect(pods[0].shape).toBe(workloads[0].template.shape);
  });

  it('restores a mirror to which the same objects are no change', () => {
    const changes = [];
    const mirror = new Mirror((change) => changes.push(change));
    mirror.restore(encoded());
    for (const object of OBJECTS) mirror.put(object.kind, object);
    expect(changes).toEqual([]);
  });

  it('read after another shares the pods that have not changed, and no others', () => {
    const podsIn = (objects) =>
      decodeNextSnapshot(encoded(objects), 'one')
        .entries.get('Pod')
        .map(({ item }) => item);
    const on = (name, nodeName) => build.pod(name, { labels: { app: name }, nodeName, createdAt: NOON });
    const [, stayed] = podsIn([on('moves', 'a'), on('stays', 'b'), on('ends', 'b')]);
    const ended = { ...on('ends', 'b'), status: { phase: 'Succeeded' } };

    const after = podsIn([on('moves', 'c'), on('stays', 'b'), ended]);

    expect(after[1]).toBe(stayed);
    expect(after).toMatchObject([{ nodeName: 'c' }, { nodeName: 'b' }, { phase: 'Succeeded' }]);
  });

  it('of another version is passed over', () => {
    expect(
      decodeSnapshot(gzipSync(JSON.stringify({ version: SNAPSHOT_VERSION + 1 })), createInterner()),
    ).toBeUndefined();
  });
});

import { z } from 'zod';
import { timestamp } from '../../shared/model/api/metadata.ts';
import { KIND, type KubeObject } from '../../shared/model/kinds.ts';
import { essentialsOf } from '../../shared/model/kubernetes/essentials.ts';
import { isRecord, parseObject } from '../../shared/model/kubernetes/parse.ts';
import { type EpochMs, toTimestamp } from '../../shared/model/time.ts';
import { classNamed } from '../../shared/providers/registry.ts';

/** The first item of a snapshot, which is otherwise a plain List. */
export const SNAPSHOT = { apiVersion: 'joiner.sh/v1', kind: 'ClusterSnapshot' } as const;

const header = z.object({ takenAt: timestamp });

export function takenAtOf(objects: readonly KubeObject[]): EpochMs | undefined {
  const found = objects.find(({ kind }) => kind === SNAPSHOT.kind);
  return found && Date.parse(parseObject(header, found).takenAt);
}

/** A comment in every family's language. */
const USER_DATA_LEFT_OUT = '# Left out of this snapshot.';

function withoutUserData(object: KubeObject): KubeObject {
  const { spec } = object;
  return isRecord(spec) && spec.userData ? { ...object, spec: { ...spec, userData: USER_DATA_LEFT_OUT } } : object;
}

/** A claim records its class's hash, user data included. Left as it was, it would read as drift on replay. */
function rehasher(objects: readonly KubeObject[]): (claimJson: string) => string {
  const hashOf = (object: KubeObject) => classNamed(object.kind)?.hashOf?.(object);
  const changes = objects.filter(hashOf).map((nodeClass) => [hashOf(nodeClass), hashOf(withoutUserData(nodeClass))]);
  return (json) =>
    changes.reduce((text, [before, after]) => (before && after ? text.replaceAll(before, after) : text), json);
}

/** The file's text, an object to a line, so that it can be searched and compared. */
export function* snapshotLines(objects: readonly KubeObject[], takenAt: EpochMs): Generator<string> {
  yield '{"apiVersion":"v1","kind":"List","items":[\n';
  yield JSON.stringify({ ...SNAPSHOT, metadata: { name: 'snapshot' }, takenAt: toTimestamp(takenAt) });
  const rehash = rehasher(objects);
  for (const object of objects) {
    const json = JSON.stringify(withoutUserData(essentialsOf(object)));
    yield `,\n${object.kind === KIND.nodeClaim.kind ? rehash(json) : json}`;
  }
  yield '\n]}\n';
}

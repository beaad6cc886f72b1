import { z } from 'zod';
import { timestamp } from '../../shared/model/api/metadata.ts';
import type { KubeObject } from '../../shared/model/kinds.ts';
import { essentialsOf } from '../../shared/model/kubernetes/essentials.ts';
import { isRecord, parseObject } from '../../shared/model/kubernetes/parse.ts';
import { type EpochMs, toTimestamp } from '../../shared/model/time.ts';

/** The first item of a snapshot, which is otherwise a plain List. */
export const SNAPSHOT = { apiVersion: 'joiner.sh/v1', kind: 'ClusterSnapshot' } as const;

const header = z.object({ takenAt: timestamp });

export function takenAtOf(objects: readonly KubeObject[]): EpochMs | undefined {
  const found = objects.find(({ kind }) => kind === SNAPSHOT.kind);
  return found && Date.parse(parseObject(header, found).takenAt);
}

function withoutUserData(object: KubeObject): KubeObject {
  if (!isRecord(object.spec) || !('userData' in object.spec)) return object;
  const { userData: _, ...spec } = object.spec;
  return { ...object, spec };
}

/** The file's text, an object to a line, so that it can be searched and compared. */
export function* snapshotLines(objects: readonly KubeObject[], takenAt: EpochMs): Generator<string> {
  yield '{"apiVersion":"v1","kind":"List","items":[\n';
  yield JSON.stringify({ ...SNAPSHOT, metadata: { name: 'snapshot' }, takenAt: toTimestamp(takenAt) });
  for (const object of objects) yield `,\n${JSON.stringify(withoutUserData(essentialsOf(object)))}`;
  yield '\n]}\n';
}

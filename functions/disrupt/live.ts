import { type Fleet, type Member, surveyFleet } from '../../shared/decisions/disruption/fleet.ts';
import { repairOf } from '../../shared/decisions/disruption/forced.ts';
import type { Underway } from '../../shared/decisions/disruption/underway.ts';
import type { NodeClaim } from '../../shared/model/api/node-claim.ts';
import { KIND, type KubeObject } from '../../shared/model/kinds.ts';
import { createReader, readClaim, readNode, viewOfEntries } from '../../shared/model/kubernetes/index.ts';
import { LABEL } from '../../shared/model/labels.ts';
import { eachAlone } from '../../shared/runtime/each-alone.ts';
import type { Pass } from '../../shared/runtime/loop.ts';

export const podsOn = (pass: Pass, { name }: Member): Promise<KubeObject[]> =>
  pass.kube.list(KIND.pod, { fieldSelector: `spec.nodeName=${name}` });

/** The claim as it is now, unless it has gone. */
export async function liveClaim(pass: Pass, { claim }: Member): Promise<NodeClaim | undefined> {
  const object = await pass.kube.get(KIND.nodeClaim, claim.metadata);
  return object?.metadata.uid === claim.metadata.uid ? readClaim(object) : undefined;
}

/** A repair overrides PDBs, so it never rests on a snapshot alone. */
export async function isStillBroken(pass: Pass, member: Member): Promise<boolean> {
  const object = await pass.kube.get(KIND.node, { name: member.name });
  const node = object && readNode(object);
  const due = node?.uid === member.node?.uid ? repairOf({ ...member, node }) : undefined;
  return due !== undefined && due.at <= pass.clock.now();
}

export interface Reread {
  /** It has the pods of the moves in `pods`, and no others. */
  readonly fleet: Fleet;
  /** By move id. A move whose pods could not be listed is missing. */
  readonly pods: ReadonlyMap<string, readonly KubeObject[]>;
}

/** Everything that could object to these moves, from the API server. */
export async function reread(pass: Pass, before: Fleet, moves: readonly Underway[]): Promise<Reread> {
  const pods = new Map<string, KubeObject[]>();
  await eachAlone(pass, moves, async ({ record, members }) => {
    pods.set(record.id, (await Promise.all(members.map((member) => podsOn(pass, member)))).flat());
  });
  const involved = moves.flatMap(({ members, replacements }) => [...members, ...replacements]);
  const pools = new Set(involved.flatMap(({ labels }) => labels[LABEL.nodePool] ?? []));
  const [claims, ...lists] = await Promise.all([
    pass.claims(),
    pass.entries(KIND.nodePool),
    pass.entries(KIND.podDisruptionBudget),
    ...[...pools].map((pool) => pass.entries(KIND.node, { labelSelector: `${LABEL.nodePool}=${pool}` })),
  ]);
  const { workloads, volumeClaims } = before.view;
  const read = createReader();
  const podEntries = [...pods.values()].flat().map((pod) => read(pod));
  const view = viewOfEntries([...lists.flat(), ...podEntries], pass.clock.now());
  return { fleet: surveyFleet({ ...view, claims, workloads, volumeClaims }, before.market), pods };
}

import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import { viewOfEntries, withPodsOn } from '../../../shared/model/cluster-view.ts';
import { KIND, type KubeObject } from '../../../shared/model/kinds.ts';
import { LABEL } from '../../../shared/model/labels.ts';
import type { Pass } from '../../../shared/runtime/loop.ts';
import { eachAlone } from '../../../shared/runtime/loop.ts';
import { readClaim } from '../../../shared/view/karpenter.ts';
import { createReader } from '../../../shared/view/reader.ts';
import { type Inventory, type Member, namesOf, takeInventory } from '../decide/inventory.ts';
import type { Underway } from '../decide/underway.ts';

export const podsOn = (pass: Pass, { name }: Member): Promise<KubeObject[]> =>
  pass.kube.list(KIND.pod, { fieldSelector: `spec.nodeName=${name}` });

/** The claim as it is now, unless it has gone. */
export async function liveClaim(pass: Pass, { claim }: Member): Promise<NodeClaim | undefined> {
  const object = await pass.kube.get(KIND.nodeClaim, claim.metadata);
  return object?.metadata.uid === claim.metadata.uid ? readClaim(object) : undefined;
}

export interface Reread {
  /** It has the nodes of the moves' pools alone. Only the pods in `pods` are read afresh. */
  readonly inventory: Inventory;
  /** By move id. A move whose pods could not be listed is missing. */
  readonly pods: ReadonlyMap<string, readonly KubeObject[]>;
}

/** Everything that could object to these moves, from the API server. */
export async function reread(pass: Pass, before: Inventory, moves: readonly Underway[]): Promise<Reread> {
  const pods = new Map<string, KubeObject[]>();
  await eachAlone(pass, moves, async ({ record, members }) => {
    pods.set(record.id, (await Promise.all(members.map((member) => podsOn(pass, member)))).flat());
  });
  const involved = moves.flatMap(({ members, replacements }) => [...members, ...replacements]);
  const pools = new Set(involved.flatMap(({ labels }) => labels[LABEL.nodePool] ?? []));
  const poolless = involved.filter(({ labels }) => labels[LABEL.nodePool] === undefined);
  const [claims, ...lists] = await Promise.all([
    pass.claims(),
    pass.entries(KIND.nodePool),
    pass.entries(KIND.podDisruptionBudget),
    ...[...pools].map((pool) => pass.entries(KIND.node, { labelSelector: `${LABEL.nodePool}=${pool}` })),
    ...poolless.map(({ name }) => pass.entries(KIND.node, { fieldSelector: `metadata.name=${name}` })),
  ]);
  const { workloads, volumeClaims } = before.view;
  const read = createReader();
  const podEntries = [...pods.values()].flat().map((pod) => read(pod));
  const view = viewOfEntries([...lists.flat(), ...podEntries], pass.clock.now());
  const listed = moves.filter(({ record }) => pods.has(record.id)).flatMap(({ members }) => namesOf(members));
  const { pods: all } = withPodsOn(before.view, listed, view.pods);
  return { inventory: takeInventory({ ...view, pods: all, claims, workloads, volumeClaims }, before.market), pods };
}

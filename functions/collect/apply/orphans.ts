import { KIND } from '../../../shared/model/kinds.ts';
import type { Machine } from '../../../shared/model/machine.ts';
import { isReady } from '../../../shared/model/node.ts';
import { factsOfClaim, regardingClaim, removeClaim } from '../../../shared/nodeclaims/claim-writes.ts';
import { findMachines } from '../../../shared/nodeclaims/find-machines.ts';
import type { Provider } from '../../../shared/providers/provider.ts';
import type { Pass } from '../../../shared/runtime/loop.ts';
import { viewOf } from '../../../shared/view/reader.ts';
import { MAX_ORPHANS_AN_HOUR, type OrphanKeptCode, type Sweep } from '../decide/decide.ts';
import { ownershipIn } from '../decide/ownership.ts';

const WHY_KEPT: Readonly<Record<OrphanKeptCode, string>> = {
  NodeReady: 'its Node is Ready. Delete the Node to have it removed.',
  NotLaunchedHere: 'Joiner did not launch it for this cluster. Terminate it yourself if nothing needs it.',
  ClusterLooksEmpty: 'the cluster lists no NodePool and no NodeClaim, which is too surprising to act on.',
  HourlyCap: `at most ${MAX_ORPHANS_AN_HOUR} orphans are terminated in an hour, and none for an hour after the table is emptied.`,
  Paused: 'the cluster is paused.',
};

export function reportKept(pass: Pass, { scope, kept }: Sweep): void {
  for (const { machine, code } of kept) {
    const message = `Machine ${machine.id} has no NodeClaim. It is left running, because ${WHY_KEPT[code]}`;
    pass.report({ reason: 'OrphanKept', message, regarding: [], facts: { scope, machineId: machine.id, code } });
  }
}

/** Asks again, live. A list can leave an object out without saying so, and a read by name cannot. */
async function anyIsOwned(pass: Pass, machines: readonly Machine[]): Promise<boolean> {
  const named = machines.flatMap(({ claimName }) =>
    claimName ? pass.kube.get(KIND.nodeClaim, { name: claimName }) : [],
  );
  const objects = await Promise.all([pass.kube.list(KIND.nodeClaim), pass.kube.list(KIND.node), ...named]);
  const found = objects.flat().filter((object) => object !== undefined);
  const live = viewOf(found, pass.clock.now());
  const ready = new Set(live.nodes.filter(isReady).flatMap(({ providerId }) => providerId ?? []));
  return machines.some(ownershipIn(live)) || machines.some(({ providerId = '' }) => ready.has(providerId));
}

export async function terminateOrphans(pass: Pass, provider: Provider, orphans: readonly Machine[]): Promise<void> {
  const { scope } = provider;
  if (orphans.length === 0) return;
  if (await anyIsOwned(pass, orphans)) {
    const message =
      'A machine that looked like an orphan has a NodeClaim or a Ready Node after all, so none was terminated.';
    return pass.report({ reason: 'CollectionSkipped', message, regarding: [], facts: { scope } });
  }
  await provider.terminate(orphans.map(({ id }) => id));
  for (const { id } of orphans) {
    const message = `Terminated machine ${id}, which had no NodeClaim and no Ready Node.`;
    pass.report({ reason: 'OrphanTerminated', message, regarding: [], facts: { scope, machineId: id } });
  }
}

/** Confirms the loss with a read by name first. True if the claim was removed. */
export async function removeOrphanClaim(pass: Pass, { claim, lost }: Sweep['broken'][number]): Promise<boolean> {
  const { nodeName = '', providerID } = claim.status;
  const object = await pass.kube.get(KIND.node, { name: nodeName });
  const live = viewOf(object ? [object] : [], pass.clock.now());
  const node = live.nodes.find(({ providerId }) => providerId === providerID);
  const confirmed =
    lost === 'node'
      ? !node && live.rejected.length === 0
      : !(node && isReady(node)) && (await findMachines(pass, [claim])).get(claim.metadata.name) === 'absent';
  const why =
    lost === 'node'
      ? { reason: 'NodeDeleted', message: `Node ${nodeName} no longer exists.` }
      : { reason: 'MachineGone', message: `Machine ${providerID} no longer exists.` };
  if (!confirmed || (await removeClaim(pass, claim, why)) !== 'removed') return false;
  pass.report({
    reason: 'OrphanClaimRemoved',
    message: `Deleted NodeClaim ${claim.metadata.name}. ${why.message}`,
    regarding: [regardingClaim(claim)],
    facts: { ...factsOfClaim(claim), lost },
  });
  return true;
}

import { listIfServed } from '../../../shared/kube/client.ts';
import { KIND } from '../../../shared/model/kinds.ts';
import type { Machine } from '../../../shared/model/machine.ts';
import { classKey, classRefOf } from '../../../shared/model/market.ts';
import { type EpochMs, SECOND_MS } from '../../../shared/model/time.ts';
import { factsOfClaim, regardingClaim } from '../../../shared/nodeclaims/claim-writes.ts';
import { CLASS_KINDS, providerOfClass } from '../../../shared/providers/registry.ts';
import { eachAlone, type Pass } from '../../../shared/runtime/loop.ts';
import { nodeClaim } from '../../../shared/view/karpenter.ts';
import { viewOf } from '../../../shared/view/reader.ts';
import { type AdoptionInput, claimOfAdoption, type MachineAdoption } from '../decide/adoption.ts';
import { ownershipIn } from '../decide/ownership.ts';

/** What could be adopted, for each class of a provider that has such machines. */
export async function readCandidates(pass: Pass): Promise<AdoptionInput['candidates']> {
  const candidates = new Map<string, Machine[]>();
  if (pass.paused || !pass.providers.all.some(({ adoption }) => adoption)) return candidates;
  const kinds = CLASS_KINDS.filter(({ kind }) => providerOfClass(kind)?.isSetUpFor(pass.cluster));
  const classes = (await Promise.all(kinds.map((kind) => listIfServed(pass.kube, kind)))).flat();
  await eachAlone(
    pass,
    classes.filter(({ metadata }) => !metadata.deletionTimestamp),
    async (nodeClass) => {
      const found = await pass.providers.forClass(nodeClass)?.adoption?.candidates(nodeClass);
      if (found) candidates.set(classKey(classRefOf(nodeClass)), found);
    },
  );
  return candidates;
}

async function adopt(pass: Pass, adoption: MachineAdoption): Promise<void> {
  const { machine, pool } = adoption;
  const object = claimOfAdoption(adoption, pass.clock.now());
  if (!(await pass.providers.all.find((each) => each.adoption)?.adoption?.mark(machine))) return;
  const written = await pass.kube.create(KIND.nodeClaim, object);
  if (written.outcome !== 'written') return;
  const claim = nodeClaim.parse(written.object);
  pass.report({
    reason: 'MachineAdopted',
    message: `Gave ${machine.origin} a NodeClaim in NodePool ${pool.metadata.name}.`,
    regarding: [regardingClaim(claim)],
    facts: { ...factsOfClaim(claim), machineId: machine.id },
  });
}

/** The view may be behind, so the claims are listed again, under the lease that any loop takes to make one. */
export async function adoptMachines(pass: Pass, adoptions: readonly MachineAdoption[]): Promise<EpochMs | undefined> {
  if (adoptions.length === 0) return undefined;
  const outcome = await pass.withLease('capacity', async () => {
    const isOwned = ownershipIn(viewOf(await pass.kube.list(KIND.nodeClaim), pass.clock.now()));
    return eachAlone(
      pass,
      adoptions.filter(({ machine }) => !isOwned(machine)),
      (each) => adopt(pass, each),
    );
  });
  if (outcome === 'busy') return pass.clock.now() + SECOND_MS;
  await pass.wake('launch');
  return outcome;
}

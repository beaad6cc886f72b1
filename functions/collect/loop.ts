import { messageOf } from '../../shared/kube/kube.ts';
import { viewWithMarket } from '../../shared/market/market.ts';
import { MAINTENANCE } from '../../shared/model/records/claims.ts';
import { patchClaim } from '../../shared/nodeclaims/claim-writes.ts';
import { machineIdOf } from '../../shared/nodeclaims/find-machines.ts';
import { interruptClaim } from '../../shared/nodeclaims/interrupt-claim.ts';
import type { Provider } from '../../shared/providers/provider.ts';
import { isServed } from '../../shared/providers/registry.ts';
import type { Loop, Pass } from '../../shared/runtime/loop.ts';
import { eachAlone } from '../../shared/runtime/loop.ts';
import { recordType } from '../../shared/state/store.ts';
import { adoptMachines, readCandidates } from './apply/adopt.ts';
import { removeOrphanClaim, reportKept, terminateOrphans } from './apply/orphans.ts';
import { type CollectionInput, decideCollection, memory, type ProviderMachines, type Sweep } from './decide/decide.ts';

export const MEMORY = recordType('collection', memory);

const skipped = (pass: Pass, scope: string, message: string): void =>
  pass.report({ reason: 'CollectionSkipped', message, regarding: [], facts: { scope } });

async function listMachines(
  pass: Pass,
  provider: Provider,
): Promise<(Omit<ProviderMachines, 'claims'> & { provider: Provider })[]> {
  const { scope, lagMs } = provider;
  const remembered = await pass.store.get(MEMORY, scope);
  try {
    const machines = await provider.list();
    const running = machines.filter(({ state }) => state === 'running').map(({ id }) => id);
    const faults = await provider.faults(running).catch((error: unknown) => {
      pass.logger.warn('Status checks could not be read.', { scope, error });
      return [];
    });
    return [{ provider, scope, lagMs, machines, faults, memory: remembered }];
  } catch (error) {
    skipped(pass, scope, `The machines of ${scope} could not be listed, so they are left alone. ${messageOf(error)}`);
    return [];
  }
}

async function actOnHealth(pass: Pass, { claim, action }: Sweep['unhealthy'][number]): Promise<boolean> {
  if (action !== 'hold') return (await interruptClaim(pass, claim, action)) === 'going';
  const noted = MAINTENANCE.read(claim);
  if (noted) await patchClaim(pass, claim, { annotations: MAINTENANCE.write({ ...noted, held: true }) });
  return false;
}

async function carryOut(pass: Pass, provider: Provider, sweep: Sweep): Promise<void> {
  const { scope } = sweep;
  const removals: boolean[] = [];
  await eachAlone(pass, sweep.unhealthy, async (each) => removals.push(await actOnHealth(pass, each)));
  await eachAlone(pass, sweep.broken, async (each) => removals.push(await removeOrphanClaim(pass, each)));
  if (removals.includes(true)) await Promise.all([pass.wake('provision'), pass.wake('terminate')]);

  reportKept(pass, sweep);
  if (sweep.distrusted)
    skipped(
      pass,
      scope,
      `The list of ${scope} lacks machines that should be in it, so no claim is removed on its word.`,
    );
  // The hourly cap is charged first, so that no crash can get around it.
  await pass.store.put(MEMORY, scope, sweep.memory);
  await terminateOrphans(pass, provider, sweep.orphans);

  const removed = sweep.sweepLeftovers ? await provider.sweep() : [];
  if (removed.length > 0) {
    const message = `Removed what nothing uses any more: ${removed.join(', ')}.`;
    pass.report({ reason: 'LeftoversRemoved', message, regarding: [], facts: { scope, removed } });
  }
}

/** Compares the providers' machines with the cluster's claims: orphans on either side, and machines that are ailing. */
export const collect: Loop<CollectionInput, ReturnType<typeof decideCollection>> = {
  loop: 'collect',

  async read(pass) {
    const lists = (await Promise.all(pass.providers.all.map((provider) => listMachines(pass, provider)))).flat();
    const candidates = await readCandidates(pass);
    const { view, market } =
      candidates.size > 0 ? await viewWithMarket(pass) : { view: await pass.view(), market: undefined };
    const byProvider = lists.map(({ provider, ...provided }) => ({
      ...provided,
      claims: view.claims.flatMap((claim) => {
        const own = isServed(claim) && pass.providers.forClaim(claim)?.scope === provider.scope;
        const machineId = own ? machineIdOf(provider, claim) : undefined;
        return machineId === undefined ? [] : [{ claim, machineId }];
      }),
    }));
    return {
      view,
      byProvider,
      adoptable: market && { market, candidates },
      clusterUid: pass.clusterUid,
      paused: pass.paused,
      storeLostAt: pass.storeLostAt,
    };
  },

  decide: decideCollection,

  async apply(pass, { sweeps, adoptions }) {
    const lookAgainAt = await adoptMachines(pass, adoptions);
    await eachAlone(pass, sweeps, async (sweep) => {
      const provider = pass.providers.all.find(({ scope }) => scope === sweep.scope);
      if (provider) await carryOut(pass, provider, sweep);
    });
    return { lookAgainAt };
  },
};

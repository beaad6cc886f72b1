import { patchClaim } from '../../shared/claims/claim-writes.ts';
import { machineIdOf } from '../../shared/claims/find-machines.ts';
import { interruptClaim } from '../../shared/claims/interrupt-claim.ts';
import { messageOf } from '../../shared/cluster/kube-error.ts';
import {
  type CollectionInput,
  decideCollection,
  type Holding,
  type Memory,
  memory,
  type Sweep,
} from '../../shared/decisions/collection/decide.ts';
import { isServed, MAINTENANCE } from '../../shared/model/claim-records.ts';
import type { Provider } from '../../shared/providers/provider.ts';
import { eachAlone } from '../../shared/runtime/each-alone.ts';
import type { Loop, Pass } from '../../shared/runtime/loop.ts';
import type { RecordType } from '../../shared/runtime/store.ts';
import { removeBereft, reportKept, terminateOrphans } from './orphans.ts';

export const MEMORY: RecordType<Memory> = { name: 'collection', version: 1, schema: memory };

const skipped = (pass: Pass, scope: string, message: string): void =>
  pass.report({ reason: 'CollectionSkipped', message, regarding: [], facts: { scope } });

async function survey(pass: Pass, provider: Provider): Promise<(Omit<Holding, 'claims'> & { provider: Provider })[]> {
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

async function treat(pass: Pass, { claim, ailment }: Sweep['ailing'][number]): Promise<boolean> {
  if (ailment !== 'hold') return (await interruptClaim(pass, claim, ailment)) === 'going';
  const noted = MAINTENANCE.read(claim);
  if (noted) await patchClaim(pass, claim, { annotations: MAINTENANCE.write({ ...noted, held: true }) });
  return false;
}

async function carryOut(pass: Pass, provider: Provider, sweep: Sweep): Promise<void> {
  const { scope } = sweep;
  const removals: boolean[] = [];
  await eachAlone(pass, sweep.ailing, async (each) => removals.push(await treat(pass, each)));
  await eachAlone(pass, sweep.bereft, async (each) => removals.push(await removeBereft(pass, each)));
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
    const surveys = (await Promise.all(pass.providers.all.map((provider) => survey(pass, provider)))).flat();
    const view = await pass.view();
    const holdings = surveys.map(({ provider, ...holding }) => ({
      ...holding,
      claims: view.claims.flatMap((claim) => {
        const own = isServed(claim) && pass.providers.forClaim(claim)?.scope === provider.scope;
        const machineId = own ? machineIdOf(provider, claim) : undefined;
        return machineId === undefined ? [] : [{ claim, machineId }];
      }),
    }));
    return { view, holdings, clusterUid: pass.clusterUid, paused: pass.paused, storeLostAt: pass.storeLostAt };
  },

  decide: decideCollection,

  async apply(pass, { sweeps }) {
    await eachAlone(pass, sweeps, async (sweep) => {
      const provider = pass.providers.all.find(({ scope }) => scope === sweep.scope);
      if (provider) await carryOut(pass, provider, sweep);
    });
    return undefined;
  },
};

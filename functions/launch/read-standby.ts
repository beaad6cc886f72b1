import { z } from 'zod';
import { keepsStandby } from '../../shared/model/capacity/standby.ts';
import type { ClusterView } from '../../shared/model/cluster-view.ts';
import { KIND } from '../../shared/model/kinds.ts';
import type { Machine } from '../../shared/model/machine.ts';
import { ownerKey } from '../../shared/model/pod.ts';
import { awaitedStandbyOf } from '../../shared/model/records/claims.ts';
import type { Provider } from '../../shared/providers/provider.ts';
import type { Pass } from '../../shared/runtime/loop.ts';
import { recordType } from '../../shared/state/store.ts';
import { standbyMemory, type UpkeepInput } from './decide/standby/upkeep.ts';

/** By pool name. */
export const STANDBY_MEMORY = recordType('standby', standbyMemory);

const containers = z.array(z.object({ image: z.string().default('') })).default([]);
const daemonSet = z.object({
  metadata: z.object({ namespace: z.string(), name: z.string() }),
  spec: z.object({ template: z.object({ spec: z.object({ containers, initContainers: containers }) }) }),
});

export interface StandbyReading extends Omit<UpkeepInput, 'view' | 'market'> {
  /** By machine id. */
  readonly providers: ReadonlyMap<string, Provider>;
}

/** A view keeps no images. */
async function readDaemonImages({ kube }: Pass): Promise<UpkeepInput['daemonImages']> {
  const sets = (await kube.list(KIND.daemonSet)).flatMap((object) => daemonSet.safeParse(object).data ?? []);
  return new Map(
    sets.map(({ metadata: { namespace, name }, spec: { template } }) => [
      ownerKey(namespace, { kind: KIND.daemonSet.kind, name }),
      [...template.spec.initContainers, ...template.spec.containers].map(({ image }) => image),
    ]),
  );
}

async function listStandby(pass: Pass): Promise<Map<Machine, Provider>> {
  const list = async (provider: Provider) => {
    const machines = (await provider.standby?.list()) ?? [];
    return machines
      .filter(({ clusterUid }) => clusterUid === pass.clusterUid)
      .map((machine) => [machine, provider] as const);
  };
  return new Map((await Promise.all(pass.providers.all.map(list))).flat());
}

/** Undefined where there is no standby, and where it could not be read, which holds up no launch. */
export async function readStandby(pass: Pass, { pools, claims }: ClusterView): Promise<StandbyReading | undefined> {
  if (!pools.some(keepsStandby) && !claims.some(awaitedStandbyOf)) return undefined;
  try {
    const [listed, daemonImages, memories] = await Promise.all([
      listStandby(pass),
      readDaemonImages(pass),
      pass.store.list(STANDBY_MEMORY),
    ]);
    const providers = new Map([...listed].map(([{ id }, provider]) => [id, provider]));
    return {
      machines: [...listed.keys()],
      providers,
      daemonImages,
      memories,
      pauses: pass.pauses,
      storeLostAt: pass.storeLostAt,
    };
  } catch (error) {
    pass.logger.warn('The standby instances could not be read.', { error });
    return undefined;
  }
}

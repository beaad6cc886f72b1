import { z } from 'zod';
import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import { keepsStandby } from '../../../shared/model/capacity/standby.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { isTrue } from '../../../shared/model/conditions.ts';
import type { Machine, MachineFault } from '../../../shared/model/machine.ts';
import { isReady, type Node } from '../../../shared/model/node.ts';
import { isDeleting, launchedAtOf } from '../../../shared/model/records/claims.ts';
import { type EpochMs, HOUR_MS, MINUTE_MS } from '../../../shared/model/time.ts';
import type { Interruption } from '../../../shared/nodeclaims/decide/interruption.ts';
import { type AdoptionInput, decideAdoptions, type MachineAdoption } from './adoption.ts';
import { healthActionOf } from './machine-health.ts';
import { ownershipIn } from './ownership.ts';

export const MAX_ORPHANS_AN_HOUR = 10;
/** Anything that rests on an absence must be seen on every sweep for this long. */
const SUSPECT_FOR_MS = 5 * MINUTE_MS;
const SWEEP_LEFTOVERS_EVERY_MS = 10 * MINUTE_MS;

/** What collect carries from one sweep of a provider to the next. Losing it only makes it wait. */
export const memory = z.object({
  /** Since when each machine or claim has looked like an orphan. */
  suspects: z.record(z.string(), z.number()),
  /** When each of the last hour's orphans was terminated. */
  terminations: z.array(z.number()),
  sweptAt: z.number(),
});
export type SweepMemory = z.infer<typeof memory>;

/** One provider's machines, beside the claims that it serves. */
export interface ProviderMachines {
  readonly scope: string;
  readonly lagMs: number;
  /** Listed before the cluster was read, so that none can be newer than its claim. */
  readonly machines: readonly Machine[];
  readonly faults: readonly MachineFault[];
  readonly claims: readonly { readonly claim: NodeClaim; readonly machineId: string }[];
  readonly memory?: SweepMemory;
}

export interface CollectionInput {
  readonly adoptable?: AdoptionInput;
  readonly view: ClusterView;
  readonly clusterUid: string;
  /** Providers whose list failed are absent. */
  readonly byProvider: readonly ProviderMachines[];
  readonly paused: boolean;
  readonly storeLostAt?: EpochMs;
}

export type OrphanKeptCode = 'NodeReady' | 'NotLaunchedHere' | 'ClusterLooksEmpty' | 'HourlyCap' | 'Paused';

export interface Sweep {
  readonly scope: string;
  readonly orphans: readonly Machine[];
  readonly kept: readonly { readonly machine: Machine; readonly code: OrphanKeptCode }[];
  readonly broken: readonly { readonly claim: NodeClaim; readonly lost: 'machine' | 'node' }[];
  readonly unhealthy: readonly { readonly claim: NodeClaim; readonly action: Interruption | 'hold' }[];
  /** The provider's list lacks machines that are plainly there. */
  readonly distrusted: boolean;
  readonly sweepLeftovers: boolean;
  readonly memory: SweepMemory;
}

interface Context extends CollectionInput {
  readonly now: EpochMs;
  readonly nodeOf: (providerId: string | undefined) => Node | undefined;
  /** Notes a suspicion, and says whether it has lasted long enough. */
  readonly suspect: (key: string) => boolean;
}

function sortUnclaimed(
  provided: ProviderMachines,
  allowance: number,
  context: Context,
): Pick<Sweep, 'orphans' | 'kept'> {
  const { view, clusterUid, paused, nodeOf, suspect } = context;
  const isOwned = ownershipIn(view);
  const orphans: Machine[] = [];
  const kept: Sweep['kept'][number][] = [];
  function reasonToKeep(machine: Machine): OrphanKeptCode | undefined {
    const node = nodeOf(machine.providerId);
    if (machine.clusterUid !== clusterUid) return 'NotLaunchedHere';
    if (node && isReady(node)) return 'NodeReady';
    // A standby instance that has stopped holds nothing, and would otherwise outlive the cluster's last pool.
    if (machine.standby?.isReady) return undefined;
    return view.pools.length + view.claims.length === 0 ? 'ClusterLooksEmpty' : undefined;
  }
  const withStandby = new Set([
    ...view.pools.filter(keepsStandby).map(({ metadata }) => metadata.name),
    ...view.rejected.filter(({ kind }) => kind === 'NodePool').map(({ name }) => name),
  ]);
  const isOnStandby = (machine: Machine) =>
    machine.standby &&
    withStandby.has(machine.standby.pool) &&
    machine.clusterUid === clusterUid &&
    !nodeOf(machine.providerId);

  for (const machine of provided.machines) {
    if (machine.state.startsWith('terminat') || isOwned(machine) || isOnStandby(machine)) continue;
    const lasting = reasonToKeep(machine);
    if (!suspect(`${lasting ?? 'orphan'}/${machine.id}`)) continue;
    const code = lasting ?? (paused ? 'Paused' : orphans.length >= allowance ? 'HourlyCap' : undefined);
    if (code) kept.push({ machine, code });
    else orphans.push(machine);
  }
  return { orphans, kept };
}

function examineClaims(
  provided: ProviderMachines,
  context: Context,
): Pick<Sweep, 'broken' | 'unhealthy' | 'distrusted'> {
  const { view, paused, now, nodeOf, suspect } = context;
  const machineOf = new Map(provided.machines.map((machine) => [machine.id, machine]));
  const faultsOf = Map.groupBy(provided.faults, ({ providerId }) => providerId);
  const allClaimed = provided.claims
    .filter(({ claim }) => !isDeleting(claim))
    .map(({ claim, machineId }) => {
      const node = nodeOf(claim.status.providerID);
      const pods = () => view.pods.filter(({ nodeName }) => nodeName === node?.name);
      const faults = faultsOf.get(claim.status.providerID ?? '') ?? [];
      return { claim, node, pods, machine: machineOf.get(machineId), faults };
    });
  const missing = allClaimed.filter(({ claim, machine }) => !machine && now >= launchedAtOf(claim) + provided.lagMs);
  const distrusted = missing.length > 0 && (machineOf.size === 0 || missing.some(({ node }) => node && isReady(node)));
  const isMissing = new Set(distrusted ? [] : missing);

  const broken: Sweep['broken'][number][] = [];
  const unhealthy: Sweep['unhealthy'][number][] = [];
  for (const claimed of allClaimed) {
    const { claim, node } = claimed;
    const action = healthActionOf(claimed, now);
    const lost = node ? isMissing.has(claimed) && 'machine' : 'node';
    if (action) unhealthy.push({ claim, action });
    else if (lost && isTrue(claim, 'Registered') && suspect(`${lost}/${claim.metadata.uid}`) && !paused) {
      broken.push({ claim, lost });
    }
  }
  return { broken, unhealthy, distrusted };
}

function sweepOf(provided: ProviderMachines, input: CollectionInput, nodeOf: Context['nodeOf'], now: EpochMs): Sweep {
  const before = provided.memory ?? { suspects: {}, terminations: [], sweptAt: 0 };
  const suspects: SweepMemory['suspects'] = {};
  const suspect = (key: string): boolean => {
    suspects[key] = before.suspects[key] ?? now;
    return now >= suspects[key] + SUSPECT_FOR_MS;
  };
  const context = { ...input, now, nodeOf, suspect };
  const recent = before.terminations.filter((at) => now < at + HOUR_MS);
  const countLost = input.storeLostAt !== undefined && now < input.storeLostAt + HOUR_MS;
  const unclaimed = sortUnclaimed(provided, countLost ? 0 : MAX_ORPHANS_AN_HOUR - recent.length, context);
  const sweepLeftovers = !input.paused && now >= before.sweptAt + SWEEP_LEFTOVERS_EVERY_MS;
  return {
    scope: provided.scope,
    ...unclaimed,
    ...examineClaims(provided, context),
    sweepLeftovers,
    memory: {
      suspects,
      terminations: [...recent, ...unclaimed.orphans.map(() => now)],
      sweptAt: sweepLeftovers ? now : before.sweptAt,
    },
  };
}

/** An error is never an absence, nor is a surprising silence. The schedule brings the next sweep. */
export function decideCollection(
  input: CollectionInput,
  { now }: { now: EpochMs },
): { sweeps: Sweep[]; adoptions: MachineAdoption[]; lookAgainAt?: EpochMs } {
  const nodes = new Map(input.view.nodes.map((node) => [node.providerId, node]));
  const nodeOf = (providerId: string | undefined) => (providerId === undefined ? undefined : nodes.get(providerId));
  return {
    sweeps: input.byProvider.map((provided) => sweepOf(provided, input, nodeOf, now)),
    adoptions: input.adoptable ? decideAdoptions(input.adoptable, input.view, input.clusterUid) : [],
  };
}

import { z } from 'zod';
import type { NodeClaim } from '../../model/api/node-claim.ts';
import { createdAtOf, isDeleting, launchedAtOf, MACHINE } from '../../model/claim-records.ts';
import type { ClusterView } from '../../model/cluster-view.ts';
import { isTrue } from '../../model/conditions.ts';
import { groupBy } from '../../model/group-by.ts';
import type { Machine, MachineFault } from '../../model/machine.ts';
import { isReady, type Node } from '../../model/node.ts';
import { type EpochMs, HOUR_MS, MINUTE_MS } from '../../model/time.ts';
import type { Interruption } from '../interruption.ts';
import { openLaunches } from '../launch/orders.ts';
import { ailmentOf } from './ailments.ts';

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
export type Memory = z.infer<typeof memory>;

/** One provider's machines, beside the claims that it serves. */
export interface Holding {
  readonly scope: string;
  readonly lagMs: number;
  /** Listed before the cluster was read, so that none can be newer than its claim. */
  readonly machines: readonly Machine[];
  readonly faults: readonly MachineFault[];
  readonly claims: readonly { readonly claim: NodeClaim; readonly machineId: string }[];
  readonly memory?: Memory;
}

export interface CollectionInput {
  readonly view: ClusterView;
  readonly clusterUid: string;
  /** Providers whose list failed are absent. */
  readonly holdings: readonly Holding[];
  readonly paused: boolean;
  readonly storeLostAt?: EpochMs;
}

export type KeptCode = 'NodeReady' | 'NotLaunchedHere' | 'ClusterLooksEmpty' | 'HourlyCap' | 'Paused';

export interface Sweep {
  readonly scope: string;
  readonly orphans: readonly Machine[];
  readonly kept: readonly { readonly machine: Machine; readonly code: KeptCode }[];
  readonly bereft: readonly { readonly claim: NodeClaim; readonly lost: 'machine' | 'node' }[];
  readonly ailing: readonly { readonly claim: NodeClaim; readonly ailment: Interruption | 'hold' }[];
  /** The provider's list lacks machines that are plainly there. */
  readonly distrusted: boolean;
  readonly sweepLeftovers: boolean;
  readonly memory: Memory;
}

/** Whether a machine belongs to any claim, even an unreadable one or one that is still waiting to learn of it. */
export function ownershipIn({
  claims,
  rejected,
}: Pick<ClusterView, 'claims' | 'rejected'>): (machine: Machine) => boolean {
  const unreadable = rejected.filter(({ kind }) => kind === 'NodeClaim' || kind === 'Node');
  const marks = new Set<string | undefined>([
    ...claims.flatMap((claim) => [claim.metadata.name, claim.status.providerID, MACHINE.read(claim)?.id]),
    ...unreadable.flatMap(({ name, providerId }) => [name, providerId]),
    ...openLaunches(claims).keys(),
  ]);
  marks.delete(undefined);
  // Only its records tie a claim to a machine that it has yet to name, so any later one without a name may be its own.
  const unnamedSince = Math.min(
    ...rejected
      .filter(({ kind, providerId }) => kind === 'NodeClaim' && providerId === undefined)
      .map(({ claim }) => (claim ? createdAtOf(claim) - MINUTE_MS : 0)),
  );
  return ({ id, providerId, claimName, launchId, launchedAt }) =>
    [id, providerId, claimName, launchId].some((mark) => marks.has(mark)) ||
    (claimName === undefined && launchedAt >= unnamedSince);
}

interface Context extends CollectionInput {
  readonly now: EpochMs;
  readonly nodeOf: (providerId: string | undefined) => Node | undefined;
  /** Notes a suspicion, and says whether it has lasted long enough. */
  readonly suspect: (key: string) => boolean;
}

function sortUnclaimed(holding: Holding, allowance: number, context: Context): Pick<Sweep, 'orphans' | 'kept'> {
  const { view, clusterUid, paused, nodeOf, suspect } = context;
  const isOwned = ownershipIn(view);
  const orphans: Machine[] = [];
  const kept: Sweep['kept'][number][] = [];
  function objection(machine: Machine): KeptCode | undefined {
    const node = nodeOf(machine.providerId);
    if (machine.clusterUid !== clusterUid) return 'NotLaunchedHere';
    if (node && isReady(node)) return 'NodeReady';
    return view.pools.length + view.claims.length === 0 ? 'ClusterLooksEmpty' : undefined;
  }
  for (const machine of holding.machines) {
    if (machine.state.startsWith('terminat') || isOwned(machine)) continue;
    const standing = objection(machine);
    if (!suspect(`${standing ?? 'orphan'}/${machine.id}`)) continue;
    const code = standing ?? (paused ? 'Paused' : orphans.length >= allowance ? 'HourlyCap' : undefined);
    if (code) kept.push({ machine, code });
    else orphans.push(machine);
  }
  return { orphans, kept };
}

function examineClaims(holding: Holding, context: Context): Pick<Sweep, 'bereft' | 'ailing' | 'distrusted'> {
  const { view, paused, now, nodeOf, suspect } = context;
  const machineOf = new Map(holding.machines.map((machine) => [machine.id, machine]));
  const faultsOf = groupBy(holding.faults, ({ providerId }) => providerId);
  const patients = holding.claims
    .filter(({ claim }) => !isDeleting(claim))
    .map(({ claim, machineId }) => {
      const node = nodeOf(claim.status.providerID);
      const pods = () => view.pods.filter(({ nodeName }) => nodeName === node?.name);
      return {
        claim,
        node,
        pods,
        machine: machineOf.get(machineId),
        faults: faultsOf.get(claim.status.providerID ?? '') ?? [],
      };
    });
  const missing = patients.filter(({ claim, machine }) => !machine && now >= launchedAtOf(claim) + holding.lagMs);
  const distrusted = missing.length > 0 && (machineOf.size === 0 || missing.some(({ node }) => node && isReady(node)));
  const isMissing = new Set(distrusted ? [] : missing);

  const bereft: Sweep['bereft'][number][] = [];
  const ailing: Sweep['ailing'][number][] = [];
  for (const patient of patients) {
    const { claim, node } = patient;
    const ailment = ailmentOf(patient, now);
    const lost = node ? isMissing.has(patient) && 'machine' : 'node';
    if (ailment) ailing.push({ claim, ailment });
    else if (lost && isTrue(claim, 'Registered') && suspect(`${lost}/${claim.metadata.uid}`) && !paused) {
      bereft.push({ claim, lost });
    }
  }
  return { bereft, ailing, distrusted };
}

function sweepOf(holding: Holding, input: CollectionInput, nodeOf: Context['nodeOf'], now: EpochMs): Sweep {
  const before = holding.memory ?? { suspects: {}, terminations: [], sweptAt: 0 };
  const suspects: Memory['suspects'] = {};
  const suspect = (key: string): boolean => {
    suspects[key] = before.suspects[key] ?? now;
    return now >= suspects[key] + SUSPECT_FOR_MS;
  };
  const context = { ...input, now, nodeOf, suspect };
  const recent = before.terminations.filter((at) => now < at + HOUR_MS);
  const countLost = input.storeLostAt !== undefined && now < input.storeLostAt + HOUR_MS;
  const unclaimed = sortUnclaimed(holding, countLost ? 0 : MAX_ORPHANS_AN_HOUR - recent.length, context);
  const sweepLeftovers = !input.paused && now >= before.sweptAt + SWEEP_LEFTOVERS_EVERY_MS;
  return {
    scope: holding.scope,
    ...unclaimed,
    ...examineClaims(holding, context),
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
): { sweeps: Sweep[]; lookAgainAt?: EpochMs } {
  const nodes = new Map(input.view.nodes.map((node) => [node.providerId, node]));
  const nodeOf = (providerId: string | undefined) => (providerId === undefined ? undefined : nodes.get(providerId));
  return { sweeps: input.holdings.map((holding) => sweepOf(holding, input, nodeOf, now)) };
}

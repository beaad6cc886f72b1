import { viewWithMarket } from '../../shared/market/market.ts';
import type { NodeClaim } from '../../shared/model/api/node-claim.ts';
import {
  CLAIM_ANNOTATION,
  isDeleting,
  LAUNCH,
  type LaunchRecord,
  MACHINE,
  openLaunches,
} from '../../shared/model/records/claims.ts';
import { MOVE_ANNOTATION } from '../../shared/model/records/moves.ts';
import { type EpochMs, earliest, MINUTE_MS, SECOND_MS } from '../../shared/model/time.ts';
import { patchClaim } from '../../shared/nodeclaims/claim-writes.ts';
import { eachProvider, findMachines } from '../../shared/nodeclaims/find-machines.ts';
import { isServed } from '../../shared/providers/registry.ts';
import type { Loop, Pass } from '../../shared/runtime/loop.ts';
import { eachAlone } from '../../shared/runtime/loop.ts';
import { adopt, bind, handOut, launchRecordOf } from './apply/bind.ts';
import { giveUpClaims } from './apply/give-up-claims.ts';
import { join } from './apply/join.ts';
import { keepStandby } from './apply/keep-standby.ts';
import { placeOrders } from './apply/place-order.ts';
import { unreadableClaimReports } from './apply/reports.ts';
import { startStandby } from './apply/start-standby.ts';
import { decideLaunch, isBooting, isHalfRecorded, type LaunchDecision, type LaunchInput } from './decide/decide.ts';
import type { LaunchLookup } from './decide/orders.ts';
import { readStandby, type StandbyReading } from './read-standby.ts';

/** Tags can wait, and the provider's rate limit for them is shared with the whole account. */
const TAGGING = { perPass: 20, everyMs: 2 * SECOND_MS, retryMs: 30 * SECOND_MS };

async function lookByLaunchId(pass: Pass, claims: readonly NodeClaim[]): Promise<Map<string, LaunchLookup>> {
  const lookups = new Map<string, LaunchLookup>();
  await eachProvider(pass, [...openLaunches(claims).values()].flat(), async (provider, own) => {
    const launchIds = [...openLaunches(own).keys()];
    const at = pass.clock.now();
    // Asked first, so that a launch which ends in between shows its machines. While it is owed any, its claims must stay.
    const isDoubted = own.some((claim) => LAUNCH.read(claim)?.doubtSince !== undefined);
    const owed = isDoubted ? await provider.owedLaunches?.() : undefined;
    const machines = await provider.list({ launchIds });
    for (const id of launchIds) {
      const lagMs = owed?.includes(id) ? Infinity : (provider.startLagMs ?? provider.lagMs);
      lookups.set(id, { at, lagMs, machines: machines.filter(({ launchId }) => launchId === id) });
    }
  });
  return lookups;
}

async function tag(pass: Pass, { claim, names }: LaunchDecision['tag'][number]): Promise<void> {
  const provider = pass.providers.forClaim(claim);
  const machineId = MACHINE.read(claim)?.id;
  if (!provider || machineId === undefined) return;
  const nodeName = names === 'node' ? claim.status.nodeName : undefined;
  await provider.tag(machineId, { claimName: claim.metadata.name, nodeName, clusterUid: pass.clusterUid });
  await patchClaim(pass, claim, { annotations: { [CLAIM_ANNOTATION.tagged]: names } });
}

async function tagSome(pass: Pass, all: LaunchDecision['tag']): Promise<EpochMs | undefined> {
  const unfinished = await eachAlone(pass, all.slice(0, TAGGING.perPass), (each) => tag(pass, each));
  if (unfinished !== undefined) return pass.clock.now() + TAGGING.retryMs;
  return all.length > TAGGING.perPass ? pass.clock.now() + TAGGING.everyMs : undefined;
}

/** Wakes the loops that wait on these claims, in case no relay does. */
async function wakeWaiters(pass: Pass, { join, giveUp, found, release }: LaunchDecision): Promise<void> {
  const settled = [...join, ...giveUp].map(({ claim }) => claim);
  if (settled.some(({ metadata }) => MOVE_ANNOTATION.replacementFor in metadata.annotations))
    await pass.wake('disrupt');
  if ([...found.flatMap(({ claims }) => claims), ...release].some(isDeleting)) await pass.wake('terminate');
}

/** A Node that has just come, and that will stand closed until its machine is adopted. */
function hasUnclaimedNode({ nodes, claims }: LaunchInput['view'], now: EpochMs): boolean {
  const claimed = new Set(claims.map(({ status }) => status.providerID));
  return nodes.some(({ providerId, createdAt }) => !claimed.has(providerId) && now - createdAt < MINUTE_MS);
}

/** A NodeClaim gets a machine, then a Node, and is Initialized; or it is given up. */
export const launch: Loop<LaunchInput & { readonly standby?: StandbyReading }, LaunchDecision> = {
  loop: 'launch',

  async read(pass) {
    const { view, market } = await viewWithMarket(pass);
    const claims = view.claims.filter(isServed);
    // EC2 sends a notice when a booting machine dies. A provider whose reads never lag can simply be asked.
    const watched = claims.filter((claim) => isBooting(claim) && pass.providers.forClaim(claim)?.lagMs === 0);
    const [standby, lookups, machines] = await Promise.all([
      readStandby(pass, view),
      lookByLaunchId(pass, claims),
      findMachines(pass, [...new Set([...claims.filter(isHalfRecorded), ...watched])]),
    ]);
    const vanished = new Set(watched.filter(({ metadata }) => machines.get(metadata.name) === 'absent'));
    const announced = new Set(
      claims.filter((claim) => pass.relayed && isBooting(claim) && !isHalfRecorded(claim) && !watched.includes(claim)),
    );
    return { view: { ...view, claims }, market, lookups, machines, vanished, announced, standby, paused: pass.paused };
  },

  decide: decideLaunch,

  async apply(pass, decision, input) {
    const now = pass.clock.now();
    const rewrite = (claim: NodeClaim, change: Partial<LaunchRecord>) =>
      patchClaim(pass, claim, { annotations: LAUNCH.write({ ...launchRecordOf(claim), ...change }) });
    const times = await Promise.all([
      startStandby(pass, decision.starts, input.standby, input.market),
      placeOrders(pass, decision.orders, input.market),
      eachAlone(pass, decision.found, (each) => handOut(pass, { ...each, resumed: true }, input.market)),
      eachAlone(pass, decision.complete, ({ claim, machine }) => bind(pass, claim, machine, input.market)),
      eachAlone(pass, decision.join, async (each) => (await join(pass, each)) || pass.wake('launch')),
      eachAlone(pass, decision.doubt, (claim) => rewrite(claim, { doubtSince: now })),
      eachAlone(pass, decision.release, (claim) => rewrite(claim, { id: undefined, doubtSince: undefined })),
      giveUpClaims(pass, decision.giveUp, input),
    ]);
    for (const report of unreadableClaimReports(input.view.rejected)) pass.report(report);
    await wakeWaiters(pass, decision);
    if (pass.providers.all.some(({ adoption }) => adoption) && hasUnclaimedNode(input.view, now))
      await pass.wake('collect');
    times.push(
      await eachAlone(pass, decision.adopt, ({ claim, machine }) => adopt(pass, claim, machine, input.market)),
    );
    times.push(await tagSome(pass, decision.tag));
    if (input.standby) times.push(await keepStandby(pass, decision.upkeeps, input.standby));
    return { lookAgainAt: earliest(times) };
  },
};

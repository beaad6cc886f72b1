import type { NodePool } from '../model/api/node-pool.ts';
import { LABEL } from '../model/labels.ts';
import { classKey } from '../model/market.ts';
import { formatQuantity } from '../model/quantity.ts';
import { minBy } from '../model/ranking.ts';
import type { Requirement, Selector } from '../model/requirements.ts';
import { didYouMean } from '../model/suggestion.ts';
import { portsClash } from './cluster/census.ts';
import { firstTermMet, meets, untoleratedTaint } from './cluster/node-like.ts';
import { type Offer, poolNameOf } from './cluster/offers.ts';
import { driverOf } from './cluster/volumes.ts';
import type { Refusal } from './codes.ts';
import { describeSelector, describeTaint, listed, unmetRequirement, whyPoolIsEmpty } from './explain-labels.ts';
import { minValuesOf } from './problem/blueprints.ts';
import { type Board, FRESH } from './problem/board.ts';
import type { Need } from './problem/need.ts';
import type { Problem } from './problem/problem.ts';
import type { SpreadRule, Tally } from './problem/rules.ts';
import { dominantShare, fits } from './problem/vector.ts';

interface Case {
  readonly problem: Problem;
  readonly board: Board;
  readonly need: Need;
  readonly pool: NodePool;
  /** `NodePool <name>`. */
  readonly title: string;
}

/** One test that a pool's offers are put to. `refusal` is asked about the offers that got this far, if none passes. */
interface Hurdle {
  passes(offer: Offer): boolean;
  refusal(offers: readonly Offer[]): Refusal;
}

function labelHurdles({ need, title, problem }: Case): Hurdle[] {
  const { shape, mounts } = need.group;
  const mismatch = (field: string, selector: Selector, offers: readonly Offer[]): Refusal => ({
    code: 'NodeSelectorMismatch',
    reason: `Its ${field} ${unmetRequirement(selector, offers, title, problem.cluster.shop.market)}`,
  });
  const nearestTerm = (offers: readonly Offer[]) =>
    minBy(
      shape.nodeTerms ?? [],
      (term) => term.filter((each) => !offers.some((offer) => meets(offer, [each]))).length,
    ) ?? [];
  return [
    {
      passes: (offer) => meets(offer, shape.nodeSelector),
      refusal: (offers) => mismatch('nodeSelector', shape.nodeSelector, offers),
    },
    {
      passes: (offer) => firstTermMet(offer, shape.nodeTerms) >= 0,
      refusal: (offers) => mismatch('required node affinity', nearestTerm(offers), offers),
    },
    {
      passes: (offer) => !untoleratedTaint(offer.taints, shape.tolerations),
      refusal: ([offer]) => ({
        code: 'UntoleratedTaint',
        reason: `It does not tolerate ${describeTaint(offer?.taints ?? [], shape.tolerations, title)}`,
      }),
    },
    ...mounts.map(
      ({ claim, nodeTerms }): Hurdle => ({
        passes: (offer) => firstTermMet(offer, nodeTerms) >= 0,
        refusal: (offers) => ({
          code: 'VolumeZoneMismatch',
          reason: `Its volume ${claim} ${unmetRequirement(nodeTerms?.[0] ?? [], offers, title, problem.cluster.shop.market)}`,
        }),
      }),
    ),
  ];
}

function daemonRefusal({ need, title }: Case, [offer]: readonly Offer[]): Refusal {
  const daemon = need.reach.rules.rivals.find((each) => offer?.daemons.includes(each));
  const port = need.group.shape.hostPorts.find((own) => daemon?.hostPorts.some((each) => portsClash(each, own)));
  return port
    ? {
        code: 'HostPortConflict',
        reason: `It needs host port ${port.port}/${port.protocol}, which a daemon holds on every node of ${title}.`,
      }
    : {
        code: 'PodAntiAffinityUnmet',
        reason: `Pod anti-affinity keeps it from a daemon that runs on every node of ${title}.`,
      };
}

function sizeRefusal({ need, title, problem: { axes } }: Case, offers: readonly Offer[]): Refusal {
  const roomOf = (offer: Offer) => axes.ofRoom(offer.room);
  const nearest = minBy(offers, (offer) => Math.min(dominantShare(need.requests, roomOf(offer)), Number.MAX_VALUE));
  const room = nearest ? roomOf(nearest) : [];
  const wanted = axes.names.map((name, axis) => ({ name, asks: need.requests[axis] ?? 0, has: room[axis] ?? 0, axis }));
  const show = (name: string, amount: number) =>
    `${formatQuantity(name, amount)} ${driverOf(name) ? `${driverOf(name)} volumes` : name}`;
  const absent = wanted.find(({ asks, axis }) => asks > 0 && offers.every((offer) => !roomOf(offer)[axis]));
  if (absent) {
    const known = new Set(offers.flatMap(({ type }) => Object.keys(type.allocatable)));
    const reason = `It requests ${show(absent.name, absent.asks)}, and no type that ${title} offers it has any to spare.${didYouMean(absent.name, known)}`;
    return { code: 'TooLarge', reason };
  }
  const short = wanted.filter(({ asks, has }) => asks > has);
  const asks = short.map((each) => show(each.name, each.asks)).join(' and ');
  const has = short.map((each) => show(each.name, each.has)).join(' and ');
  return {
    code: 'TooLarge',
    reason: `It requests ${asks}, and the nearest type that ${title} offers it, ${nearest?.type.name}, has ${has} left after daemons.`,
  };
}

function minValuesRefusal({ title }: Case, offers: readonly Offer[]): Refusal {
  const valuesOf = ({ key }: Requirement) => new Set(offers.flatMap((offer) => offer.label(key) ?? []));
  const rule = minBy(offers[0] ? minValuesOf(offers[0]) : [], (each) => valuesOf(each).size - (each.minValues ?? 1));
  const left = rule
    ? `minValues of ${rule.minValues} for ${rule.key}, and one claim for it would keep fewer, of ${listed(valuesOf(rule))}`
    : 'minValues';
  return { code: 'MinValuesUnmet', reason: `${title} has ${left}.` };
}

function marketHurdles(the: Case): Hurdle[] {
  const { need, title, problem, board } = the;
  const isWide = (offer: Offer) =>
    minValuesOf(offer).length === 0 || problem.optionsFor(need).some((each) => each.offer.template === offer.template);
  return [
    { passes: (offer) => need.reach.admits(offer), refusal: (offers) => daemonRefusal(the, offers) },
    {
      passes: (offer) => fits(need.requests, problem.axes.ofRoom(offer.room)),
      refusal: (offers) => sizeRefusal(the, offers),
    },
    {
      passes: ({ offering }) => offering.unavailable === undefined && board.allowance.inStock(offering),
      refusal: ([offer]) => ({
        code: 'CapacityUnavailable',
        reason: `Nothing that ${title} offers it can be had just now; for ${offer?.type.name} (${offer?.offering.capacityType}, ${offer?.offering.zone}): ${(offer?.offering.unavailable ?? 'none is left').replace(/\.$/, '')}.`,
      }),
    },
    {
      passes: (offer) => problem.isAllowed(offer),
      refusal: () => ({
        code: 'NoRoom',
        reason: `It fits on no other node, and on none that ${title} may launch for it here.`,
      }),
    },
    { passes: isWide, refusal: (offers) => minValuesRefusal(the, offers) },
  ];
}

function topologyHurdles({ need, title, board }: Case): Hurdle[] {
  const domainsIn = (offers: readonly Offer[], { key }: Tally) => {
    const values = new Set(offers.flatMap((offer) => offer.label(key) ?? []));
    return values.size > 0
      ? `${title} can give it a node only in ${listed(values)}`
      : `nodes of ${title} have no such label`;
  };
  const countsIn = ({ tally, present }: SpreadRule) => {
    const counts = board.countsOf(tally);
    return listed(
      [...new Set([...counts.keys(), ...present()])].map((domain) => `${domain} has ${counts.get(domain) ?? 0}`),
    );
  };
  const spreads = need.spreads.map(
    (rule): Hurdle => ({
      passes: (offer) => board.spreadGate(rule)(offer, FRESH),
      refusal: (offers) => ({
        code: 'TopologySpreadUnmet',
        reason: `It must spread over ${rule.tally.key} with maxSkew ${rule.spread.maxSkew}${rule.spread.minDomains > 1 ? ` and minDomains ${rule.spread.minDomains}` : ''}${board.countsOf(rule.tally).size > 0 ? ` (${countsIn(rule)})` : ''}, and ${domainsIn(offers, rule.tally)}.`,
      }),
    }),
  );
  const affinities = need.affinities.map(
    (rule): Hurdle => ({
      passes: (offer) => board.affinityGate(rule)(offer, FRESH),
      refusal: (offers) => {
        const [tally] = rule.tallies;
        const wanted = `It must share a ${tally?.key} with a pod that has ${describeSelector(rule.terms.flatMap(({ selector = [] }) => selector))}`;
        const where = tally && board.countsOf(tally).size > 0 && `those are in ${listed(board.countsOf(tally).keys())}`;
        const miss =
          tally?.key === LABEL.hostname ? `${title} cannot add room beside them` : tally && domainsIn(offers, tally);
        return {
          code: 'PodAffinityUnmet',
          reason: where
            ? `${wanted}; ${where}, and ${miss}.`
            : `${wanted}, and no such pod runs or is planned, so ${title} cannot help.`,
        };
      },
    }),
  );
  const avoids = need.avoids.map(
    (tally): Hurdle => ({
      passes: (offer) => board.avoidGate(tally)(offer, FRESH),
      refusal: (offers) => ({
        code: 'PodAntiAffinityUnmet',
        reason: `Pod anti-affinity over ${tally.key} keeps it out of ${listed(board.countsOf(tally).keys())}, and ${domainsIn(offers, tally)}.`,
      }),
    }),
  );
  return [...spreads, ...affinities, ...avoids];
}

function limitRefusal({ board, title }: Case, offers: readonly Offer[]): Refusal {
  const refusals = offers
    .slice(0, 1)
    .map((offer) => board.allowance.refusalOf({ pool: poolNameOf(offer), choices: [offer] }));
  return (
    refusals[0] ?? {
      code: 'MinValuesUnmet',
      reason: `${title} cannot meet its minValues within its limits and the domains that are open to the pod.`,
    }
  );
}

/** `progress` is how many hurdles some offer of the pool cleared. */
function missIn(the: Case): Refusal & { readonly progress: number } {
  const { problem, need, pool, title } = the;
  const { shop } = problem.cluster;
  const { nodeClassRef } = pool.spec.template.spec;
  const nodeClass = shop.market.get(classKey(nodeClassRef));
  if (!nodeClass || nodeClass.notReady) {
    const state = nodeClass ? `is not ready: ${nodeClass.notReady}` : 'is missing or has not been resolved yet.';
    return {
      progress: 1.5,
      code: 'NodeClassNotReady',
      reason: `${title} uses ${nodeClassRef.kind} ${nodeClassRef.name}, which ${state}`,
    };
  }
  let offers = shop.templatesOf(pool, need.reach.requirements, need.pinnedKeys).flatMap((template) => template.offers);
  if (offers.length === 0) return { progress: 1.5, code: 'NoInstanceTypes', reason: whyPoolIsEmpty(pool, nodeClass) };
  const hurdles = [...labelHurdles(the), ...marketHurdles(the), ...topologyHurdles(the)];
  for (const [progress, hurdle] of hurdles.entries()) {
    const passing = offers.filter(hurdle.passes);
    if (passing.length === 0) return { progress, ...hurdle.refusal(offers) };
    offers = passing;
  }
  return { progress: hurdles.length, ...limitRefusal(the, offers) };
}

/** Why a pod is still waiting, told for the pool that came nearest to taking it. */
export function explain(problem: Problem, board: Board, need: Need): Refusal {
  if (!problem.mayLaunch) return { code: 'NoRoom', reason: 'It fits on no other node.' };
  const misses = problem.cluster.shop.pools.map((pool) =>
    missIn({ problem, board, need, pool, title: `NodePool ${pool.metadata.name}` }),
  );
  const nearest = minBy(misses, ({ progress }) => -progress);
  if (nearest) return { code: nearest.code, reason: nearest.reason };
  const others = problem.cluster.view.rejected.filter(({ kind }) => kind === 'NodePool').map(({ name }) => name);
  const why = others.length > 0 ? `NodePool ${listed(others)} is not valid` : 'no NodePool launches nodes for pods';
  return { code: 'NoNodePool', reason: `It fits on no node that is there, and ${why}.` };
}

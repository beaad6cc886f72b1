import type { NodeOverlay } from './api/node-overlay.ts';
import type { NodePool } from './api/node-pool.ts';
import type { ClusterView } from './cluster-view.ts';
import { STATED_DEVICES, statedDevices } from './devices/stated.ts';
import { LABEL, type Labels } from './labels.ts';
import { type ClassOffer, classKey, type InstanceType, type Market, type Offering, UNPRICED } from './market.ts';
import { sumBy } from './ranking.ts';
import { selectsNode } from './requirements.ts';
import { isHugePages, toResources } from './resources.ts';

type Overlaid = Pick<ClusterView, 'overlays' | 'pools'>;

/** Why an overlay is not applied, for its `ValidationSucceeded` condition. */
export interface OverlayFault {
  readonly reason: 'Conflict' | 'PoolsShareClass' | 'SelectsNothing' | 'Outweighed';
  readonly message: string;
}

const nameOf = ({ metadata }: NodeOverlay): string => metadata.name;
const weightOf = ({ spec }: NodeOverlay): number => spec.weight ?? 0;
const priceRuleOf = ({ spec }: NodeOverlay): string | undefined => spec.price ?? spec.priceAdjustment;

/** Between equals the later name wins, as it does among pools. */
const heaviestFirst = (overlays: readonly NodeOverlay[]): NodeOverlay[] =>
  overlays.toSorted((a, b) => weightOf(b) - weightOf(a) || (nameOf(a) < nameOf(b) ? 1 : -1));

const poolLabels = ({ metadata, spec }: NodePool): Labels => ({
  ...spec.template.metadata?.labels,
  [LABEL.nodePool]: metadata.name,
});

/** For each offering, the overlays that select it. One that selects it for only some of the class's pools is split. */
function matcher(offer: ClassOffer, { overlays, pools }: Overlaid, onSplit: (overlay: NodeOverlay) => void) {
  const users = pools.filter(({ spec }) => classKey(spec.template.spec.nodeClassRef) === classKey(offer.ref));
  const ofPools = users.length > 0 ? users.map(poolLabels) : [{}];
  const ordered = heaviestFirst(overlays);
  return (type: InstanceType, offering: Offering): NodeOverlay[] => {
    const nodes = ofPools.map((labels) => ({ ...labels, ...type.labels, ...offering.labels }));
    return ordered.filter((overlay) => {
      const selected = nodes.filter((labels) => selectsNode(overlay.spec.requirements, labels));
      if (selected.length > 0 && selected.length < nodes.length) onSplit(overlay);
      return selected.length === nodes.length;
    });
  };
}

function clashOf(a: NodeOverlay, b: NodeOverlay): string | undefined {
  if (weightOf(a) !== weightOf(b)) return undefined;
  if (priceRuleOf(a) && priceRuleOf(b) && priceRuleOf(a) !== priceRuleOf(b)) return 'the price';
  const [ours, theirs] = [toResources(a.spec.capacity), toResources(b.spec.capacity)];
  return Object.keys(ours).find((name) => name in theirs && ours[name] !== theirs[name]);
}

function faultsIn(offer: ClassOffer, view: Overlaid): Map<string, OverlayFault> {
  const faults = new Map<string, OverlayFault>();
  const matching = matcher(offer, view, (overlay) => {
    const message =
      `It selects only some of the pools that use ${offer.ref.kind} ${offer.ref.name}, and a class has one set of ` +
      'prices and resources. Give those pools a class of their own.';
    faults.set(nameOf(overlay), { reason: 'PoolsShareClass', message });
  });
  for (const type of offer.types) {
    for (const offering of type.offerings) {
      const kept: NodeOverlay[] = [];
      for (const overlay of matching(type, offering).filter((each) => !faults.has(nameOf(each)))) {
        const rival = kept.find((other) => clashOf(overlay, other));
        if (!rival) {
          kept.push(overlay);
          continue;
        }
        const message = `It and NodeOverlay ${nameOf(rival)} both set ${clashOf(overlay, rival)} of ${type.name}, at one weight. Give them different weights.`;
        faults.set(nameOf(overlay), { reason: 'Conflict', message });
      }
    }
  }
  return faults;
}

/** By overlay name. */
export const overlayFaults = (market: Market, view: Overlaid): Map<string, OverlayFault> =>
  new Map(view.overlays.length === 0 ? [] : [...market.values()].flatMap((offer) => [...faultsIn(offer, view)]));

/** Overlays that are valid and change nothing, by name. */
export function idleOverlays(market: Market, view: Overlaid): Map<string, OverlayFault> {
  const offers = [...market.values()].filter(({ types }) => types.length > 0);
  if (view.overlays.length === 0 || offers.length === 0) return new Map();
  const [selecting, winning] = [new Set<NodeOverlay>(), new Set<NodeOverlay>()];
  const beatenBy = new Map<NodeOverlay, NodeOverlay>();
  const fieldsOf = (overlay: NodeOverlay) => [
    ...Object.keys(overlay.spec.capacity ?? {}),
    ...(priceRuleOf(overlay) ? [''] : []),
    ...(STATED_DEVICES in overlay.metadata.annotations ? [STATED_DEVICES] : []),
  ];
  for (const offer of offers) {
    const matching = matcher(offer, view, (overlay) => selecting.add(overlay));
    for (const matches of offer.types.flatMap((type) => type.offerings.map((offering) => matching(type, offering)))) {
      for (const overlay of matches) {
        selecting.add(overlay);
        for (const field of fieldsOf(overlay)) {
          const winner = matches.find((each) => fieldsOf(each).includes(field)) ?? overlay;
          if (winner === overlay) winning.add(overlay);
          else beatenBy.set(overlay, winner);
        }
      }
    }
  }
  return new Map(
    view.overlays.flatMap((overlay): [string, OverlayFault][] => {
      if (!selecting.has(overlay))
        return [
          [
            nameOf(overlay),
            {
              reason: 'SelectsNothing',
              message: 'It selects no instance type. Check the keys and values of its requirements.',
            },
          ],
        ];
      const winner = winning.has(overlay) ? undefined : beatenBy.get(overlay);
      return winner
        ? [
            [
              nameOf(overlay),
              {
                reason: 'Outweighed',
                message: `It loses to NodeOverlay ${nameOf(winner)} on every type that it selects. Raise its weight, or remove it.`,
              },
            ],
          ]
        : [];
    }),
  );
}

function repriced(offering: Offering, overlay: NodeOverlay | undefined): Offering {
  const { price, priceAdjustment: change } = overlay?.spec ?? {};
  if (price !== undefined) {
    const unavailable = offering.unavailable === UNPRICED ? undefined : offering.unavailable;
    return {
      ...offering,
      pricePerHour: Number(price),
      listPrice: offering.pricePerHour || undefined,
      adjusted: true,
      unavailable,
    };
  }
  if (change === undefined) return offering;
  const amount = Number.parseFloat(change) * (change.endsWith('%') ? offering.pricePerHour / 100 : 1);
  return {
    ...offering,
    pricePerHour: Math.max(0, offering.pricePerHour + amount),
    listPrice: offering.pricePerHour,
    adjusted: true,
  };
}

/** The offer as NodeOverlays would have it. The heaviest wins each field, and one with a fault is left out whole. */
export function withOverlays(offer: ClassOffer, view: Overlaid): ClassOffer {
  if (view.overlays.length === 0) return offer;
  const faults = faultsIn(offer, view);
  const overlays = view.overlays.filter((overlay) => !faults.has(nameOf(overlay)));
  const matching = matcher(offer, { overlays, pools: view.pools }, () => {});
  const stated = new Map(overlays.map((overlay) => [overlay, statedDevices(overlay)]));
  const types = offer.types.map((type) => {
    const matches = type.offerings.map((offering) => matching(type, offering));
    const lightestFirst = heaviestFirst([...new Set(matches.flat())]).reverse();
    if (lightestFirst.length === 0) return type;
    const added = Object.fromEntries(lightestFirst.flatMap(({ spec }) => Object.entries(toResources(spec.capacity))));
    const asHugePages = sumBy(
      Object.keys(added).filter(isHugePages),
      (name) => (added[name] ?? 0) - (type.allocatable[name] ?? 0),
    );
    const allocatable = {
      ...type.allocatable,
      ...added,
      memory: Math.max(0, (type.allocatable.memory ?? 0) - asHugePages),
    };
    const offerings = type.offerings.map((offering, index) => repriced(offering, matches[index]?.find(priceRuleOf)));
    const devices = lightestFirst.map((overlay) => stated.get(overlay)).findLast((each) => each) ?? type.devices;
    return { ...type, capacity: { ...type.capacity, ...added }, allocatable, offerings, ...(devices && { devices }) };
  });
  return { ...offer, types };
}

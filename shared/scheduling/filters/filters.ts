import type { Offer } from '../snapshot/offers.ts';
import { availability } from './availability.ts';
import { daemonConflicts } from './daemon-conflicts.ts';
import { devices } from './devices.ts';
import { failingPlaces } from './failing-places.ts';
import type { DomainCounts, Filter, NodeCheck, NodeRules, Purchase, TopologyRules } from './filter.ts';
import { minValues } from './min-values.ts';
import { nodeAffinity } from './node-affinity.ts';
import { podAffinity } from './pod-affinity.ts';
import { podAntiAffinity } from './pod-anti-affinity.ts';
import { resources } from './resources.ts';
import { taints } from './taints.ts';
import { topologySpread } from './topology-spread.ts';
import { volumeZones } from './volume-zones.ts';

/** Placement asks them all. An explanation asks in this order, and reports the first that no offer passes. */
const FILTERS: readonly Filter[] = [
  nodeAffinity,
  taints,
  volumeZones,
  daemonConflicts,
  devices,
  failingPlaces,
  resources,
  availability,
  minValues,
  topologySpread,
  podAffinity,
  podAntiAffinity,
];

const TOPOLOGY_FILTERS = FILTERS.filter((filter) => filter.stage === 'topology');

export const nodeChecks = (rules: NodeRules): NodeCheck[] =>
  FILTERS.flatMap((filter) => (filter.stage === 'node' ? filter.checks(rules) : []));

export const purchaseChecks = (purchase: Purchase): NodeCheck<Offer>[] =>
  FILTERS.flatMap((filter) => (filter.stage === 'purchase' ? filter.checks(purchase) : []));

/** This runs for every pod that is placed, where `flatMap` is too slow. */
export function topologyChecks(rules: TopologyRules, counts: DomainCounts): NodeCheck[] {
  const checks: NodeCheck[] = [];
  for (const filter of TOPOLOGY_FILTERS) checks.push(...filter.checks(rules, counts));
  return checks;
}

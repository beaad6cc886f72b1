import { LABEL } from '../../model/labels.ts';
import type { DomainCounter, TopologyRules } from '../filters/filter.ts';
import type { NodeFilter } from '../filters/node-filter.ts';
import { isTypeKey } from '../snapshot/node-like.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';
import type { Axes, Vector } from '../snapshot/vector.ts';
import { nodeFilterOf, type PodGroup, preferenceLevelsOf } from './pod-groups.ts';
import { type SharedVolume, sharedVolumesOf } from './shared-volumes.ts';
import type { TopologyBuilder } from './topology.ts';

/** What each pod of a group needs, with some of its preferences treated as rules. */
export interface Demand extends TopologyRules {
  readonly group: PodGroup;
  readonly requests: Vector;
  readonly filter: NodeFilter;
  readonly sharedVolumes: readonly SharedVolume[];
  /** The counters that placing it adds to. */
  readonly countedBy: readonly DomainCounter[];
  /** Keys other than the hostname that its own rules count over. */
  readonly ruleKeys: readonly string[];
  /** Those, and the keys of others' rules that count it. Its node's domain in each is part of the plan. */
  readonly pinnedKeys: readonly string[];
  /** The most of its pods that one new node can take, by the rules alone. */
  readonly perNode: number;
  /** The same demand with one preference fewer. */
  readonly looser?: Demand;
}

const countersOf = ({ spreads, affinities, avoids }: TopologyRules): DomainCounter[] => [
  ...spreads.map(({ counter }) => counter),
  ...affinities.flatMap(({ counters }) => counters),
  ...avoids,
];

const wideKeysOf = (counters: readonly DomainCounter[]): string[] =>
  [...new Set(counters.map(({ key }) => key))].filter((key) => key !== LABEL.hostname);

function perNodeOf({ spreads, avoids }: TopologyRules, countedBy: readonly DomainCounter[]): number {
  const limitsItself = (counter: DomainCounter) => counter.key === LABEL.hostname && countedBy.includes(counter);
  if (avoids.some(limitsItself)) return 1;
  return Math.min(...spreads.filter(({ counter }) => limitsItself(counter)).map(({ spread }) => spread.maxSkew));
}

/** The strictest demand of each group. */
export function demandsOf(
  snapshot: Snapshot,
  groups: readonly PodGroup[],
  axes: Axes,
  builder: TopologyBuilder,
): Demand[] {
  const drafts = groups.map((group) => ({
    group,
    levels: preferenceLevelsOf(group, snapshot).map((constraints) => ({
      constraints,
      rules: builder.rulesOf(group.shape, constraints),
    })),
  }));
  const countersByShape = builder.countersByShape();
  return drafts.flatMap(({ group, levels }) => {
    const requests = axes.ofRequests(group.requests);
    const sharedVolumes = sharedVolumesOf(group, snapshot, axes);
    const countedBy = countersByShape.get(group.shape) ?? [];
    const strictest = levels.reduceRight<Demand | undefined>((looser, { constraints, rules }) => {
      const { spreads, affinities, avoids } = rules;
      const own = countersOf(rules);
      const [ruleKeys, pinnedKeys] = [wideKeysOf(own), wideKeysOf([...own, ...countedBy])];
      const filter = nodeFilterOf(snapshot, group, constraints, pinnedKeys.some(isTypeKey));
      const perNode = perNodeOf(rules, countedBy);
      return {
        group,
        requests,
        filter,
        sharedVolumes,
        spreads,
        affinities,
        avoids,
        countedBy,
        ruleKeys,
        pinnedKeys,
        perNode,
        looser,
      };
    }, undefined);
    return strictest ?? [];
  });
}

export const withLooser = (demand: Demand): Demand[] =>
  demand.looser ? [demand, ...withLooser(demand.looser)] : [demand];

export const loosest = (demand: Demand): Demand => (demand.looser ? loosest(demand.looser) : demand);

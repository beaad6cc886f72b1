import { LABEL } from '../../model/labels.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { Reach } from '../cluster/reach.ts';
import { type Group, reachOf, stancesOf } from './groups.ts';
import type { RuleBook, Rules, Tally } from './rules.ts';
import type { Axes, Vector } from './vector.ts';

/** What each pod of a group needs, with some of its preferences treated as rules. */
export interface Need extends Rules {
  readonly group: Group;
  readonly requests: Vector;
  readonly reach: Reach;
  /** The tallies that placing it adds to. */
  readonly feeds: readonly Tally[];
  /** Keys other than the hostname that its own rules count over. */
  readonly ruleKeys: readonly string[];
  /** Those, and the keys of others' rules that count it. Its node's domain in each is part of the plan. */
  readonly pinnedKeys: readonly string[];
  /** The most of its pods that one new node can take, by the rules alone. */
  readonly perNode: number;
  /** The same need with one preference fewer. */
  readonly looser?: Need;
}

const talliesOf = ({ spreads, affinities, avoids }: Rules): Tally[] => [
  ...spreads.map(({ tally }) => tally),
  ...affinities.flatMap(({ tallies }) => tallies),
  ...avoids,
];

const wideKeysOf = (tallies: readonly Tally[]): string[] =>
  [...new Set(tallies.map(({ key }) => key))].filter((key) => key !== LABEL.hostname);

function perNodeOf({ spreads, avoids }: Rules, feeds: readonly Tally[]): number {
  const limitsItself = (tally: Tally) => tally.key === LABEL.hostname && feeds.includes(tally);
  if (avoids.some(limitsItself)) return 1;
  return Math.min(...spreads.filter(({ tally }) => limitsItself(tally)).map(({ spread }) => spread.maxSkew));
}

/** The strictest need of each group. */
export function needsOf(cluster: Cluster, groups: readonly Group[], axes: Axes, book: RuleBook): Need[] {
  const drafts = groups.map((group) => ({
    group,
    levels: stancesOf(group.shape, cluster).map((stance) => ({
      reach: reachOf(cluster, group, stance),
      rules: book.rulesOf(group.shape, stance),
    })),
  }));
  const talliesByShape = book.talliesByShape();
  return drafts.flatMap(({ group, levels }) => {
    const requests = axes.ofRequests(group.requests);
    const feeds = talliesByShape.get(group.shape) ?? [];
    const strictest = levels.reduceRight<Need | undefined>((looser, { reach, rules }) => {
      const { spreads, affinities, avoids } = rules;
      const own = talliesOf(rules);
      const [ruleKeys, pinnedKeys] = [wideKeysOf(own), wideKeysOf([...own, ...feeds])];
      const perNode = perNodeOf(rules, feeds);
      return { group, requests, reach, spreads, affinities, avoids, feeds, ruleKeys, pinnedKeys, perNode, looser };
    }, undefined);
    return strictest ?? [];
  });
}

export const withLooser = (need: Need): Need[] => (need.looser ? [need, ...withLooser(need.looser)] : [need]);

export const loosest = (need: Need): Need => (need.looser ? loosest(need.looser) : need);

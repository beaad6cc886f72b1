import { type DrawnNode, unusedShareOf } from './drawn-nodes.ts';

/** The parts of one node's price, by whom each is charged to. */
type Split = (node: DrawnNode) => (readonly [payer: string, part: number])[];

export const SPLITS: Readonly<Record<string, Split>> = {
  Pool: ({ pool = '(no pool)' }) => [[pool, 1]],
  Namespace: (node) => [
    ...node.workloads.map(({ namespace, share }) => [namespace, share] as const),
    ['(unused room)', unusedShareOf(node)],
  ],
  Account: ({ account = "(the cluster's own)" }) => [[account, 1]],
};

export interface Cost {
  readonly payer: string;
  before: number;
  after: number;
}

/** Prices an hour, dearest first. */
export function costsOf(sides: Readonly<Record<'before' | 'after', readonly DrawnNode[]>>, split: Split): Cost[] {
  const costs = new Map<string, Cost>();
  for (const side of ['before', 'after'] as const) {
    for (const node of sides[side]) {
      const parts = split(node);
      // Pods that were bound by hand can ask for more than the node has.
      const whole = parts.reduce((sum, [, part]) => sum + part, 0);
      for (const [payer, part] of parts) {
        const cost = costs.get(payer) ?? { payer, before: 0, after: 0 };
        cost[side] += (part / whole) * (node.pricePerHour ?? 0);
        costs.set(payer, cost);
      }
    }
  }
  return [...costs.values()].sort((a, b) => Math.max(b.before, b.after) - Math.max(a.before, a.after));
}

import { KEPT_CODES } from '../../../functions/disrupt/decide/kept.ts';
import { memo } from '../../../shared/model/memo.ts';
import { MIB } from '../../../shared/model/resources.ts';
import type { LookAhead } from '../decide/look-ahead.ts';
import { type DrawnNode, unusedShareOf } from './drawn-nodes.ts';
import type { PageData, PageNode } from './page/data.ts';

const indexIn = (seen: Map<string, number>, key: string): number => memo(seen, key, () => seen.size);

export function pageDataOf(
  before: readonly DrawnNode[],
  after: readonly DrawnNode[],
  { moves, kept }: LookAhead,
): PageData {
  const why = new Map([
    ...kept.map(({ node, code, reason }) => [node, `${reason} ${KEPT_CODES[code]}`] as const),
    ...moves.flatMap(({ nodes, message }) => nodes.map((node) => [node, message] as const)),
  ]);
  const [workloads, reasons, daemons] = [new Map<string, number>(), new Map<string, number>(), new Set<string>()];

  function side(nodes: readonly DrawnNode[], other: readonly DrawnNode[], fate: PageNode['fate']): PageNode[] {
    const onBothSides = new Set(other.map(({ name }) => name));
    return nodes.map((node) => ({
      name: node.name,
      facts: [node.instanceType, node.capacityType, node.zone, node.pool, node.account].flatMap((fact) => fact || []),
      fate: onBothSides.has(node.name) ? undefined : fate,
      pricePerHour: node.pricePerHour,
      unusedPerHour: Number((unusedShareOf(node) * (node.pricePerHour ?? 0)).toFixed(4)),
      millicores: node.allocatable.cpu ?? 0,
      memoryMib: Math.round((node.allocatable.memory ?? 0) / MIB),
      workloads: node.workloads.map(({ namespace, name, daemon, count, requests: { cpu = 0, memory = 0 } }) => {
        if (daemon) daemons.add(`${namespace}/${name}`);
        return [indexIn(workloads, `${namespace}/${name}`), count, cpu, Math.round(memory / MIB)];
      }),
      reason: indexIn(reasons, why.get(node.name) ?? 'It is already on its way out.'),
    }));
  }

  const sides = { before: side(before, after, 'removed'), after: side(after, before, 'new') };
  return {
    ...sides,
    workloads: [...workloads.keys()].map((name) => [name, daemons.has(name)]),
    reasons: [...reasons.keys()],
  };
}

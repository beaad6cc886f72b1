import { z } from 'zod';
import type { HistoryRecord } from '../../../shared/history/formats.ts';

/** Every part that is given must match. */
export interface HistorySearch {
  readonly pool?: string;
  /** A Node's name, a NodeClaim's, or an instance id. */
  readonly node?: string;
  readonly namespace?: string;
  readonly workload?: string;
  readonly pod?: string;
  readonly reasons?: readonly string[];
}

const text = z.string().optional().catch(undefined);
const texts = z.array(z.string()).catch([]);
const namingFacts = z
  .object({
    nodePool: text,
    nodePools: texts,
    node: text,
    nodes: texts,
    nodeClaim: text,
    providerId: text,
    machineId: text,
  })
  .catch({ nodePools: [], nodes: [] });

export const namingFactsOf = ({ facts }: HistoryRecord): z.infer<typeof namingFacts> => namingFacts.parse(facts);

const regarded = ({ regarding }: HistoryRecord, ...kinds: string[]) =>
  regarding.filter(({ kind }) => kinds.includes(kind));

const podsIn = (record: HistoryRecord): string[] => [
  ...(record.pods ?? []),
  ...regarded(record, 'Pod').map(({ namespace, name }) => `${namespace}/${name}`),
];

/** A node has no name until it joins, so its earlier records are found by the claim that its later ones name. */
function nodeMatcher(wanted: string): (record: HistoryRecord) => boolean {
  const known = new Set([wanted]);
  return (record) => {
    const { node, nodes, nodeClaim, providerId, machineId } = namingFactsOf(record);
    const own = [node, nodeClaim, machineId, providerId?.split('/').at(-1)];
    const others = [...nodes, ...regarded(record, 'Node', 'NodeClaim').map(({ name }) => name)];
    const isKnown = (name?: string) => name !== undefined && known.has(name);
    if (nodeClaim && own.some(isKnown)) known.add(nodeClaim);
    return own.some(isKnown) || others.some(isKnown);
  };
}

/** Give it records newest first. */
export function matcherOf({
  pool,
  node,
  namespace,
  workload,
  pod,
  reasons,
}: HistorySearch): (record: HistoryRecord) => boolean {
  const isOfNode = node === undefined ? undefined : nodeMatcher(node);
  function isOfPool(record: HistoryRecord): boolean {
    const { nodePool, nodePools } = namingFactsOf(record);
    return [nodePool, ...nodePools, ...regarded(record, 'NodePool').map(({ name }) => name)].includes(pool);
  }
  const named = (wanted?: string) => (key: string) => {
    const [own, name] = key.split('/');
    return own === (namespace ?? own) && name === (wanted ?? name);
  };
  return (record) =>
    (isOfNode?.(record) ?? true) &&
    (pool === undefined || isOfPool(record)) &&
    (reasons?.includes(record.reason) ?? true) &&
    (workload === undefined || (record.workloads ?? []).some(named(workload))) &&
    (pod === undefined || podsIn(record).some(named(pod))) &&
    (namespace === undefined || [...(record.workloads ?? []), ...podsIn(record)].some(named()));
}

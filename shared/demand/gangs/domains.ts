import type { ClusterView } from '../../model/cluster-view.ts';
import { LABEL } from '../../model/labels.ts';
import type { Pod } from '../../model/pod.ts';
import { labelsOf } from '../../model/pod.ts';
import { type Requirement, selectsNode } from '../../model/requirements.ts';
import type { Planner } from '../../scheduling/planner.ts';
import { modernKey } from '../../scheduling/snapshot/node-like.ts';
import type { StateNode } from '../../scheduling/snapshot/state-nodes.ts';
import type { WaitingGang } from './waiting.ts';

/** The node label that a gang's members must agree in: its own, or that of a member's required affinity to the others. */
function topologyKeyOf({ members }: WaitingGang): string | undefined {
  const ofAffinity = ({ shape }: Pod) =>
    shape.affinity.find(
      ({ weight, selector, topologyKey }) =>
        weight === undefined &&
        selector &&
        topologyKey !== LABEL.hostname &&
        members.every((other) => selectsNode(selector, labelsOf(other))),
    )?.topologyKey;
  const [key, another] = new Set(members.map((pod) => pod.gangTopologyKey ?? ofAffinity(pod)));
  return another === undefined ? key : undefined;
}

/** The gang in each domain that it could use. Undefined if it asks for none. */
export function inEachDomain(gang: WaitingGang, planner: Planner, { pools }: ClusterView): WaitingGang[] | undefined {
  const key = topologyKeyOf(gang);
  if (key === undefined) return undefined;
  const names = new Set(gang.placed.map(({ nodeName, nominatedNodeName }) => nodeName ?? nominatedNodeName));
  const begun = planner.stateNodes.filter(({ name }) => names.has(name));
  const forSale = () =>
    pools.flatMap(({ metadata, spec }) => [
      spec.template.metadata?.labels?.[key],
      ...spec.template.spec.requirements.flatMap((each) =>
        each.key === key && each.operator === 'In' ? (each.values ?? []) : [],
      ),
      ...planner
        .offersOf(metadata.name)
        .map(({ type, offering }) => offering.labels[modernKey(key)] ?? type.labels[modernKey(key)]),
    ]);
  const labelled = (nodes: readonly StateNode[]) => nodes.map((node) => node.label(key));
  const found = new Set(begun.length > 0 ? labelled(begun) : [...labelled(planner.stateNodes), ...forSale()]);
  const values = [...found].filter((value) => value !== undefined).sort();
  // With no domain at all, the refusal names the label that no node has.
  const domains: Requirement[] =
    values.length > 0
      ? values.map((value) => ({ key, operator: 'In', values: [value] }))
      : [{ key, operator: 'Exists' }];
  return domains.map((gangDomain) => ({ ...gang, members: gang.members.map((pod) => ({ ...pod, gangDomain })) }));
}

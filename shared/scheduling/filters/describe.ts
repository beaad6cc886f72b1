import type { NodePool } from '../../model/api/node-pool.ts';
import { didYouMean } from '../../model/input-error.ts';
import { LABEL, type Labels } from '../../model/labels.ts';
import type { ClassOffer } from '../../model/market.ts';
import { allows, type Requirement, type Selector } from '../../model/requirements.ts';
import { type Labelled, layeredLabels, meets, modernKey, UNNAMED } from '../snapshot/node-like.ts';
import type { Offer } from '../snapshot/offers.ts';
import type { RefusalSubject } from './filter.ts';

const MOST_LISTED = 4;

export function listed(items: Iterable<string>): string {
  const all = [...items].sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  const more = all.length - MOST_LISTED;
  return more > 0 ? `${all.slice(0, MOST_LISTED).join(', ')} and ${more} more` : all.join(', ');
}

function describeRequirement({ key, operator, values = [] }: Requirement): string {
  if (operator === 'In' && values.length === 1) return `${key}=${values[0]}`;
  return values.length > 0 ? `${key} ${operator} [${listed(values)}]` : `${key} ${operator}`;
}

export const describeSelector = (selector: Selector): string =>
  selector.map(describeRequirement).join(', ') || 'any labels';

/** The first requirement that leaves no node, and the nodes that were left before it. */
function firstUnmet<Node extends Labelled>(
  selector: Selector,
  nodes: readonly Node[],
): { rule?: Requirement; left: readonly Node[] } {
  // One that fails by itself is likelier to be the slip than one that fails in company.
  const alone = selector.find((rule) => !nodes.some((node) => meets(node, [rule])));
  if (alone) return { rule: alone, left: nodes };
  let left = nodes;
  for (const rule of selector) {
    const passing = left.filter((node) => meets(node, [rule]));
    if (passing.length === 0) return { rule, left };
    left = passing;
  }
  return { left };
}

const valuesOf = (nodes: readonly Labelled[], key: string) => new Set(nodes.flatMap((node) => node.label(key) ?? []));

const labelSetsOf = ({ types }: ClassOffer): Labels[] =>
  types.flatMap((type) => [type.labels, ...type.offerings.map(({ labels }) => labels)]);

/** A value that the market has, though this pool leaves it out, is no slip of the pen. */
function valueHint(
  { key, operator, values = [] }: Requirement,
  offered: ReadonlySet<string>,
  everywhere: readonly Labels[],
): string {
  const known = new Set([...offered, ...everywhere.flatMap((labels) => labels[modernKey(key)] ?? [])]);
  const unknown = operator === 'In' ? values.filter((value) => !known.has(value)) : [];
  return unknown.map((value) => didYouMean(value, offered) || didYouMean(value, known)).find(Boolean) ?? '';
}

/** The rest of a sentence that begins "Its nodeSelector". */
export function unmetRequirement(
  selector: Selector,
  offers: readonly Offer[],
  { title, market }: RefusalSubject,
): string {
  const { rule, left } = firstUnmet(selector, offers);
  if (!rule) return 'has an empty term, which no node meets.';
  const wanted = `asks for ${describeRequirement(rule)}`;
  const everywhere = [...market.values()].flatMap(labelSetsOf);
  const offered = valuesOf(left, rule.key);
  const { pool, customLabels } = offers[0]?.template ?? {};
  const declared = pool?.spec.template.spec.requirements.find(
    ({ key, operator }) => key === rule.key && operator === 'In',
  );
  if (customLabels && rule.key in customLabels) for (const value of declared?.values ?? []) offered.add(value);
  if (offered.has(UNNAMED)) return `${wanted}, and a new node of ${title} would have another name.`;
  if (offered.size === 0) {
    const keys = [...everywhere, customLabels, pool?.spec.template.metadata?.labels, { [LABEL.nodePool]: '' }].flatMap(
      (labels) => Object.keys(labels ?? {}),
    );
    const hint = keys.includes(rule.key) ? '' : didYouMean(rule.key, new Set(keys));
    return `${wanted}, and ${title} gives it no node with that label.${hint}`;
  }
  return `${wanted}, and ${title} offers it only ${listed(offered)}.${valueHint(rule, offered, everywhere)}`;
}

export function whyPoolIsEmpty({ metadata, spec }: NodePool, nodeClass: ClassOffer): string {
  const everywhere = labelSetsOf(nodeClass);
  const keys = new Set(everywhere.flatMap((labels) => Object.keys(labels)));
  const nodes = nodeClass.types.flatMap((type) =>
    type.offerings.map(({ labels }) => ({ label: layeredLabels([labels, type.labels], UNNAMED) })),
  );
  const { requirements } = spec.template.spec;
  const known = requirements.filter(({ key }) => keys.has(modernKey(key)));
  const { rule, left } = firstUnmet(known, nodes);
  const title = `NodePool ${metadata.name}`;
  if (rule) {
    const offered = valuesOf(left, rule.key);
    const has = offered.size > 0 ? `, as its other requirements and its class leave only ${listed(offered)}` : '';
    return `${title} requires ${describeRequirement(rule)}, which no instance type meets${has}.${valueHint(rule, offered, everywhere)}`;
  }
  const slip = requirements.find(
    (each) => !keys.has(modernKey(each.key)) && !allows(each, undefined) && didYouMean(each.key, keys),
  );
  return slip
    ? `${title} requires ${describeRequirement(slip)}, and no instance type has that label.${didYouMean(slip.key, keys)}`
    : `${title} has requirements and labels that no instance type of its class meets together.`;
}

export function describeDomains(offers: readonly Offer[], key: string, title: string): string {
  const values = valuesOf(offers, key);
  return values.size > 0
    ? `${title} can give it a node only in ${listed(values)}`
    : `nodes of ${title} have no such label`;
}

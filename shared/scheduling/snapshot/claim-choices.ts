import type { NodeClaim, NodeClassRef } from '../../model/api/node-claim.ts';
import { LABEL, type Labels, TENANCY, typeNameOf } from '../../model/labels.ts';
import { classKey, type InstanceType, type Market, type Offering } from '../../model/market.ts';
import { allows, type Selector, selectorOf } from '../../model/requirements.ts';
import { modernKey } from './node-like.ts';

export interface TypeOffering {
  readonly type: InstanceType;
  readonly offering: Offering;
}

/** Requirements on keys that the class does not set, such as custom labels, rule nothing out. */
export function choicesAllowed(market: Market, ref: NodeClassRef, requirements: Selector): TypeOffering[] {
  const tests = requirements
    .filter(({ key }) => key !== TENANCY)
    .map((each) => {
      const key = modernKey(each.key);
      // A claim lists hundreds of types, and each type on the market is looked for among them.
      const listed = each.operator === 'In' && new Set(each.values);
      return ({ [key]: value }: Labels) => value === undefined || (listed ? listed.has(value) : allows(each, value));
    });
  const passes = (labels: Labels) => tests.every((test) => test(labels));
  return (market.get(classKey(ref))?.types ?? [])
    .filter((type) => passes(type.labels))
    .flatMap((type) => type.offerings.filter(({ labels }) => passes(labels)).map((offering) => ({ type, offering })));
}

const SETTLED_AT_LAUNCH: ReadonlySet<string> = new Set([LABEL.zone, LABEL.capacityType]);

/** What a machine with these labels is, by the market's account. */
export function choicesLabelled(market: Market, ref: NodeClassRef, labels: Labels): TypeOffering[] {
  const settled = selectorOf(labels).filter(({ key }) => SETTLED_AT_LAUNCH.has(key));
  const type = market.get(classKey(ref))?.types.find(({ name }) => name === typeNameOf(labels));
  const offerings = type?.offerings.filter((each) =>
    settled.every((rule) => allows(rule, each.labels[rule.key] ?? type.name)),
  );
  return type && offerings ? offerings.map((offering) => ({ type, offering })) : [];
}

export const isLaunched = ({ status }: NodeClaim): boolean =>
  status.providerID !== undefined || status.capacity !== undefined;

/** What a claim is, or what it may yet become. */
export function choicesOfClaim(market: Market, claim: NodeClaim): TypeOffering[] {
  const { metadata, spec } = claim;
  return isLaunched(claim) && metadata.labels[LABEL.instanceType]
    ? choicesLabelled(market, spec.nodeClassRef, metadata.labels)
    : choicesAllowed(market, spec.nodeClassRef, spec.requirements);
}

import { expect } from 'vitest';
import { nodePool } from '../builders/index.ts';
import { checkPlan } from '../checker/check-plan.ts';
import { marketOf, planFor, ZONE } from './planning.ts';

export const MARKET = marketOf(/^([cmr]6[ig]\.(|x|2x|4x|8x)large|g4dn\.(x|12x)large|inf2\.xlarge)$/);

/** Plans with a default pool unless one is given. `unchecked` is for input that the checker cannot read. */
export function plan(input, { market = MARKET, settings = {}, unchecked = false } = {}) {
  const given = input.flat();
  const objects = given.some(({ kind }) => kind === 'NodePool') ? given : [nodePool(), ...given];
  const made = planFor(objects, market, settings);
  if (!unchecked) expect(checkPlan(objects, market, made)).toEqual([]);
  const zoneOf = (node: string) => objects.find(({ metadata }) => metadata.name === node).metadata.labels[ZONE];
  const places = [...made.launch, ...made.existing.map(({ node, pods }) => ({ zone: zoneOf(node), pods }))];
  return {
    ...made,
    types: made.launch.map(({ instanceType }) => instanceType).sort(),
    pools: made.launch.map((each) => each.nodePool).sort(),
    codes: made.unschedulable.map(({ code }) => code),
    reason: made.unschedulable[0]?.reason,
    /** The last letter of each such pod's zone, in order: `aabc`. */
    zonesOf: (app: string) =>
      places
        .flatMap(({ zone, pods }) => pods.filter((pod) => pod.includes(`/${app}`)).map(() => zone.at(-1)))
        .sort()
        .join(''),
    launchOf: (name: string) => made.launch.find(({ pods }) => pods.some((pod) => pod.endsWith(`/${name}`))),
  };
}

export const rule = (key: string, operator: string, ...values: string[]) => ({
  key,
  operator,
  ...(values.length > 0 && { values }),
});

/** Each argument is one of the ORed terms. */
export const requiresNode = (...terms: object[][]) => ({
  nodeAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: {
      nodeSelectorTerms: terms.map((matchExpressions) => ({ matchExpressions })),
    },
  },
});

export const prefersNode = (byWeight: Record<number, object>) => ({
  nodeAffinity: {
    preferredDuringSchedulingIgnoredDuringExecution: Object.entries(byWeight).map(([weight, each]) => ({
      weight: Number(weight),
      preference: { matchExpressions: [each] },
    })),
  },
});

function podRule(app: string, topologyKey: string, { weight, ...rest }: Record<string, unknown>) {
  const term = { labelSelector: { matchLabels: { app } }, topologyKey, ...rest };
  return weight
    ? { preferredDuringSchedulingIgnoredDuringExecution: [{ weight, podAffinityTerm: term }] }
    : { requiredDuringSchedulingIgnoredDuringExecution: [term] };
}

/** A `weight` makes it a preference. */
export const near = (app: string, key: string, options = {}) => ({ podAffinity: podRule(app, key, options) });
export const awayFrom = (app: string, key: string, options = {}) => ({ podAntiAffinity: podRule(app, key, options) });

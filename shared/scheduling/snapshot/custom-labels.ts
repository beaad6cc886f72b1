import type { NodePool } from '../../model/api/node-pool.ts';
import { LABEL, type Labels, TENANCY } from '../../model/labels.ts';
import type { ClassOffer } from '../../model/market.ts';
import { allows, type Requirement, type Selector } from '../../model/requirements.ts';
import { modernKey } from './node-like.ts';

/** Pools copied from a managed node group require this. Its value has to be true of the node. */
export const NODE_GROUP_CAPACITY_TYPE = 'eks.amazonaws.com/capacityType';

const PROVIDER_KEY =
  /^(karpenter\.sh|karpenter\.k8s\.aws|topology\.k8s\.aws|joiner\.sh)\/|^node\.kubernetes\.io\/windows-build$/;
const WELL_KNOWN: ReadonlySet<string> = new Set(Object.values(LABEL));

/** A pool's requirements on keys that no instance type or template label settles. Joiner picks their values. */
export function customRequirements(pool: NodePool, { types }: ClassOffer): Map<string, Requirement[]> {
  const { metadata, spec } = pool.spec.template;
  const isCustom = (key: string) =>
    !WELL_KNOWN.has(key) &&
    !PROVIDER_KEY.test(key) &&
    metadata?.labels?.[key] === undefined &&
    !types.some((type) => key in type.labels || type.offerings.some(({ labels }) => key in labels));
  const custom = spec.requirements.filter(({ key }) => isCustom(modernKey(key)));
  // Every type is of default tenancy, until a pool chooses otherwise.
  const tenancy = types[0]?.labels[TENANCY] ? spec.requirements.filter(({ key }) => key === TENANCY) : [];
  if (tenancy.length > 0) custom.push({ key: TENANCY, operator: 'In', values: ['default', 'dedicated'] }, ...tenancy);
  return Map.groupBy(custom, ({ key }) => key);
}

/** Values worth trying: those written, the numbers beside a bound, and a few for a key that takes anything. */
function valuesAllowed(own: readonly Requirement[], asked: readonly Requirement[]): string[] {
  const written = [...own, ...asked].flatMap(({ operator, values = [] }) => {
    if (operator === 'In' || operator === 'NotIn') return values;
    return values.flatMap((bound) => [0, 1, -1].map((step) => String(Number(bound) + step)));
  });
  const allowed = [...new Set([...written, '0', '1', '2'])];
  return allowed.filter((value) => !value.startsWith('-') && own.every((each) => allows(each, value)));
}

function valuesToTry(key: string, own: readonly Requirement[], asked: Selector, spansKey: boolean): string[] {
  const plain = valuesAllowed(own, []);
  if (spansKey || key === NODE_GROUP_CAPACITY_TYPE) return valuesAllowed(own, asked);
  const wanted = valuesAllowed(own, asked).filter((value) => asked.some((each) => allows(each, value)));
  return wanted.length > 0 ? wanted : plain.slice(0, 1);
}

/** The sets of custom labels worth offering to a pod that states `asked` and has rules over `topologyKeys`. */
export function labelChoices(
  custom: ReadonlyMap<string, readonly Requirement[]>,
  asked: Selector,
  topologyKeys: readonly string[],
): Labels[] {
  let choices: Labels[] = [{}];
  for (const [key, own] of custom) {
    const onKey = asked.filter((each) => each.key === key);
    const values = valuesToTry(key, own, onKey, topologyKeys.includes(key));
    if (values.length > 0) choices = choices.flatMap((labels) => values.map((value) => ({ ...labels, [key]: value })));
  }
  return choices;
}

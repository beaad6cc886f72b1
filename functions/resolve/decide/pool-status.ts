import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import type { NodePool } from '../../../shared/model/api/node-pool.ts';
import type { ConditionChange } from '../../../shared/model/conditions.ts';
import { canonicalJson } from '../../../shared/model/digest.ts';
import { didYouMean } from '../../../shared/model/input-error.ts';
import type { Node } from '../../../shared/model/node.ts';
import { hasMachine, isDeleting } from '../../../shared/model/records/claims.ts';
import { sumResources, toResourceList, toResources } from '../../../shared/model/resources.ts';

/** A class as its pools see it. */
export interface ClassState {
  readonly name: string;
  readonly kind: string;
  readonly generation: number;
  readonly deleting: boolean;
  readonly ready?: ConditionChange;
}

export function nodeClassCondition({ spec }: NodePool, classes: readonly ClassState[]): ConditionChange {
  const { kind, name } = spec.template.spec.nodeClassRef;
  const alike = classes.filter((each) => each.kind === kind);
  const state = alike.find((each) => each.name === name);
  const condition = (status: 'False' | 'Unknown', reason: string, message: string): ConditionChange => ({
    type: 'NodeClassReady',
    status,
    reason,
    message,
  });
  if (!state) {
    const names = alike.map((each) => each.name);
    const hint = didYouMean(name, names);
    const message = `${kind} ${name} does not exist.${hint} Create it, or correct spec.template.spec.nodeClassRef.`;
    return condition('False', 'NodeClassNotFound', message);
  }
  if (state.deleting) return condition('False', 'NodeClassTerminating', `${kind} ${name} is being deleted.`);
  const { status = 'Unknown', reason = 'AwaitingResolution', message = '' } = state.ready ?? {};
  if (status === 'True') return { type: 'NodeClassReady', status };
  return condition(status, reason, `${kind} ${name} is not ready. ${message}`.trim());
}

const NOTHING = { cpu: 0, memory: 0, pods: 0, 'ephemeral-storage': 0 };

/** The capacity that counts against the pool's limits, as status fields for a merge patch. */
export function usageOf(
  { spec, status }: NodePool,
  claims: readonly NodeClaim[],
  nodes: ReadonlyMap<string | undefined, Node>,
): Record<string, unknown> {
  const running = claims.filter((claim) => hasMachine(claim) && !isDeleting(claim));
  const capacities = running.map(({ status: { capacity, providerID } }) => ({
    ...toResources(capacity),
    ...(providerID && nodes.get(providerID)?.capacity),
  }));
  const limited = Object.fromEntries(Object.keys(spec.limits ?? {}).map((name) => [name, 0]));
  const total = sumResources([NOTHING, limited, ...capacities, { nodes: running.length }]);
  if (canonicalJson(total) === canonicalJson(toResources(status.resources))) return { nodes: running.length };
  const gone = Object.fromEntries(Object.keys(status.resources ?? {}).map((name) => [name, null]));
  return { nodes: running.length, resources: { ...gone, ...toResourceList(total) } };
}

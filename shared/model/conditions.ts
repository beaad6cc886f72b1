import type { Condition } from './api/metadata.ts';
import { type EpochMs, toTimestamp } from './time.ts';

interface HasConditions {
  readonly status: { readonly conditions: readonly Condition[] };
}

export type ConditionChange = Pick<Condition, 'type' | 'status'> &
  Partial<Pick<Condition, 'reason' | 'message' | 'observedGeneration'>>;

export const conditionOf = (object: HasConditions, type: string): Condition | undefined =>
  object.status.conditions.find((condition) => condition.type === type);

export const isTrue = (object: HasConditions, type: string): boolean => conditionOf(object, type)?.status === 'True';

export function trueSince(object: HasConditions, type: string): EpochMs | undefined {
  const condition = conditionOf(object, type);
  return condition?.status === 'True' ? Date.parse(condition.lastTransitionTime) : undefined;
}

/** The list with `changes` made. A transition time moves only when the status does. */
export function withConditions(
  conditions: readonly Condition[],
  changes: readonly ConditionChange[],
  now: EpochMs,
): Condition[] {
  const byType = new Map(conditions.map((condition) => [condition.type, condition]));
  for (const change of changes) {
    const before = byType.get(change.type);
    const reason = change.reason ?? change.type;
    const lastTransitionTime = before?.status === change.status ? before.lastTransitionTime : toTimestamp(now);
    byType.set(change.type, { ...change, reason, message: change.message ?? '', lastTransitionTime });
  }
  return [...byType.values()];
}

/** Karpenter's condition for a pool whose nodes do not come up. It is False while pods wait on the pool's brake. */
export const REGISTRATION_CONDITION = 'NodeRegistrationHealthy';

/** On a claim that must go and is being kept from it. Its reason is why it must go. */
export const HELD_CONDITION = 'Held';

/** On a claim: its reason is the code, and its message the sentence, that `joiner plan` gives. */
export const KEPT_CONDITION = 'Kept';

export const POLICY_CONDITION = 'DisruptionPolicyValid';

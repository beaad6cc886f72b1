import type { NodeClaim } from './api/node-claim.ts';
import { conditionOf } from './conditions.ts';

export const INITIALIZATION_TIMEOUT = 'InitializationTimeout';

/** Its Node missed the deadline to be Initialized, and was kept. It is no longer waited for. */
export function hasInitializationTimedOut(claim: NodeClaim): boolean {
  const condition = conditionOf(claim, 'Initialized');
  return condition?.status === 'False' && condition.reason === INITIALIZATION_TIMEOUT;
}

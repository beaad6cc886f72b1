import { z } from 'zod';
import type { KubeObject } from '../../shared/model/kinds.ts';
import { fromLabelSelector, labelSelector } from '../../shared/model/kubernetes/selectors.ts';
import type { Node } from '../../shared/model/node.ts';
import { selects } from '../../shared/model/requirements.ts';
import { type EpochMs, parseDurationMs, SECOND_MS } from '../../shared/model/time.ts';
import type { SimulatedMachine } from './groups.ts';

const seconds = z.string().transform((text) => (parseDurationMs(text) ?? 0) / SECOND_MS);
const nodeCondition = { type: z.string(), status: z.string() };

/** In either version. */
const healthCheck = z.object({
  spec: z.object({
    selector: labelSelector,
    nodeStartupTimeout: seconds.optional(),
    unhealthyConditions: z.array(z.object({ ...nodeCondition, timeout: seconds })).default([]),
    checks: z
      .object({
        nodeStartupTimeoutSeconds: z.int().optional(),
        unhealthyNodeConditions: z.array(z.object({ ...nodeCondition, timeoutSeconds: z.int() })).default([]),
      })
      .prefault({}),
  }),
});

const STARTUP_SECONDS = 600;

/** The MachineHealthCheck controller's verdict: the Node went, never came, or has been in a bad state for too long. */
export function failsCheck(
  check: KubeObject,
  { metadata, status }: SimulatedMachine,
  node: Node | undefined,
  now: EpochMs,
): boolean {
  const { selector, checks, unhealthyConditions, nodeStartupTimeout } = healthCheck.parse(check).spec;
  if (!selects(fromLabelSelector(selector), metadata.labels)) return false;
  const hasLasted = (since: EpochMs, limit: number) => now - since > limit * SECOND_MS;
  if (!node) {
    const limit = checks.nodeStartupTimeoutSeconds ?? nodeStartupTimeout ?? STARTUP_SECONDS;
    return status.phase === 'Running' || (limit > 0 && hasLasted(Date.parse(metadata.creationTimestamp ?? ''), limit));
  }
  return [
    ...unhealthyConditions.map((each) => ({ ...each, timeoutSeconds: each.timeout })),
    ...checks.unhealthyNodeConditions,
  ].some((rule) =>
    node.conditions.some(
      ({ type, status, since }) =>
        type === rule.type && status === rule.status && hasLasted(since, rule.timeoutSeconds),
    ),
  );
}

import type { NodeClaim } from '../api/node-claim.ts';
import type { NodePool } from '../api/node-pool.ts';
import { digest } from '../digest.ts';
import type { Taint } from '../taints.ts';
import { parseDurationMs } from '../time.ts';

export const POOL_HASH_ANNOTATION = 'joiner.sh/nodepool-hash';
const VERSION = 'v1:';

const taintTexts = (taints: readonly Taint[] = []): string[] =>
  taints.map(({ key, value = '', effect }) => `${key}=${value}:${effect}`).sort();

const durationText = (text: string | undefined): string => (text ? String(parseDurationMs(text) ?? text) : '');

/**
 * Covers the parts of a template that a running node cannot take on. Order, empty lists and the spelling of a
 * duration do not count. Requirements are left out, since a node that still meets them has not drifted.
 */
export function poolHash({ spec: { template } }: NodePool): string {
  const { group, kind, name } = template.spec.nodeClassRef;
  return (
    VERSION +
    digest({
      labels: template.metadata?.labels ?? {},
      annotations: template.metadata?.annotations ?? {},
      nodeClassRef: [group, kind, name],
      taints: taintTexts(template.spec.taints),
      startupTaints: taintTexts(template.spec.startupTaints),
      expireAfter: durationText(template.spec.expireAfter),
      terminationGracePeriod: durationText(template.spec.terminationGracePeriod),
    })
  );
}

/** Undefined when the claim has no hash that can be compared with `poolHash`. */
export function recordedPoolHash({ metadata }: NodeClaim): string | undefined {
  const hash = metadata.annotations[POOL_HASH_ANNOTATION];
  return hash?.startsWith(VERSION) ? hash : undefined;
}

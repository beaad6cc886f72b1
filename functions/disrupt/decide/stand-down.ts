import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { describePause, type Pause, pauseOn } from '../../../shared/model/pauses.ts';
import { type EpochMs, SECOND_MS } from '../../../shared/model/time.ts';
import type { Hold } from './kept.ts';

export const pauseHold = (pause?: Pause): Hold | undefined =>
  pause && {
    code: 'Paused',
    reason: describePause(pause),
    holder: { kind: 'ConfigMap', namespace: 'joiner-system', name: 'joiner' },
  };

/** Why Joiner removes no node from this cluster of its own accord. */
export function standDownOf({
  mode,
  pauses,
}: {
  readonly mode: string;
  readonly pauses: readonly Pause[];
}): Hold | undefined {
  const paused = pauseHold(pauseOn(pauses));
  if (paused) return paused;
  if (mode !== 'provision-only') return undefined;
  return { code: 'ProvisionOnly', reason: 'This cluster is in provision-only mode.' };
}

/** Every node looks empty in a list with no pods, so it is believed only if no workload says otherwise. */
export function silenceIn({ pods, workloads }: ClusterView, now: EpochMs): Hold | undefined {
  const running = pods.length === 0 && workloads.find(({ replicas, readyReplicas }) => replicas && readyReplicas);
  if (!running) return undefined;
  const { kind, namespace, name } = running;
  const reason = `The API server lists no pods, yet ${kind} ${namespace}/${name} has some that are Ready.`;
  return { code: 'Unreadable', reason, holder: { kind, namespace, name }, until: now + 10 * SECOND_MS };
}

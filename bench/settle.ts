import { LONGEST_REST_MS } from '../functions/disrupt/decide/consolidation/consolidate.ts';
import { VERDICTS } from '../functions/disrupt/decide/notes.ts';
import { conditionOf, KEPT_CONDITION } from '../shared/model/conditions.ts';
import type { KubeObject } from '../shared/model/kinds.ts';
import { readPod } from '../shared/model/kubernetes/pod.ts';
import { isDaemon } from '../shared/model/pod.ts';
import { MINUTE_MS, SECOND_MS } from '../shared/model/time.ts';
import { readClaim } from '../shared/view/karpenter.ts';
import type { ScaledUp } from './scale-up.ts';

/** As in the baseline. */
const LONGEST_MS = 15 * MINUTE_MS;
export const EAGER = { consolidateAfter: '0s', budgets: [{ nodes: '100%' }] };
/** Longer than a new node is left alone, and than the relay takes to wake the loop. */
const QUIET_MS = 30 * SECOND_MS;

export interface Settled {
  readonly pricePerHour: number;
  readonly nodes: number;
  /** Counted as the pods that had to be created again, not from Joiner's own reports. */
  readonly evictions: number;
  readonly undone: number;
  /** Until the last change. */
  readonly seconds: number;
  readonly atRest: boolean;
}

const hasVerdict = (claim: KubeObject): boolean =>
  [...VERDICTS, 'BoughtBack'].includes(conditionOf(readClaim(claim), KEPT_CONDITION)?.reason);

/** Does `begin`, then watches until the search has turned down every node and nothing has changed for a while. */
export async function settle({ world, census, list }: ScaledUp, begin: () => Promise<unknown>): Promise<Settled> {
  const seen = new Map<string | undefined, boolean>();
  function podsEver(): number {
    for (const pod of list('Pod')) if (!seen.has(pod.metadata.uid)) seen.set(pod.metadata.uid, isDaemon(readPod(pod)));
    return [...seen.values()].filter((daemon) => !daemon).length;
  }
  const [podsBefore, eventsBefore, startedAt] = [podsEver(), world.events.length, Date.now()];
  // Where the search has run before, old verdicts stand while it rests, and say nothing of what it will find next.
  const quietMs = QUIET_MS + (list('NodeClaim').some(hasVerdict) ? LONGEST_REST_MS : 0);
  await begin();
  let [state, changedAt] = ['', Date.now()];
  const isAtRest = (): boolean => {
    const { pricePerHour, running, waiting, nodes, claims } = census();
    const now = JSON.stringify([pricePerHour, running, waiting, nodes, claims, podsEver()]);
    if (now !== state) [state, changedAt] = [now, Date.now()];
    return waiting === 0 && Date.now() - changedAt >= quietMs && list('NodeClaim').every(hasVerdict);
  };
  const isOver = () => isAtRest() || Date.now() - startedAt >= LONGEST_MS;
  await world.until('consolidation to end', isOver, { withinMs: 2 * LONGEST_MS, everyMs: SECOND_MS });
  return {
    ...census(),
    evictions: podsEver() - podsBefore,
    undone: world.events.slice(eventsBefore).filter(({ reason }) => reason === 'DisruptionUndone').length,
    seconds: (changedAt - startedAt) / SECOND_MS,
    atRest: isAtRest(),
  };
}

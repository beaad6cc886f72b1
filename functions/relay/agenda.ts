import { canForesee } from '../../shared/demand/foreseen-pods.ts';
import type { Workload } from '../../shared/model/cluster-view.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { type Pod, podKey } from '../../shared/model/pod.ts';
import type { Settings } from '../../shared/model/settings.ts';
import { type EpochMs, earliest, MINUTE_MS, SECOND_MS } from '../../shared/model/time.ts';
import { Batch } from './batch.ts';
import {
  type Concerns,
  concernsOf,
  isLeaving,
  isWaiting,
  itemOf,
  type Urgency,
  WOKEN,
  type Woken,
} from './concerns.ts';
import type { Change, Mirror } from './mirror.ts';

/** How long a wake waits for further changes, and how long after the loop's last wake it comes at the earliest. */
const PACE: Readonly<Record<Urgency, { delayMs: number; gapMs: number }>> = {
  now: { delayMs: 20, gapMs: 250 },
  soon: { delayMs: 250, gapMs: SECOND_MS },
  later: { delayMs: SECOND_MS, gapMs: 10 * SECOND_MS },
};

/** Pods that go on waiting get a fresh look this often, whatever has or has not changed. */
const WAITING_PODS_MS = MINUTE_MS;

const sourceOf = ({ namespace, owner, kind, name }: Workload): string =>
  owner?.kind === KIND.deployment.kind ? `${namespace}/${owner.kind}/${owner.name}` : `${namespace}/${kind}/${name}`;

/** Which loops are to be woken for one cluster, and when. */
export class Agenda {
  readonly #mirror: Mirror;
  readonly #batch: Batch;
  readonly #dueAt = new Map<Woken, EpochMs>();
  readonly #wokeAt: Partial<Record<string, EpochMs>>;
  #waitingPods = 0;
  #leavingNodes = 0;

  constructor(mirror: Mirror, settings: Settings, wokeAt: Readonly<Record<string, EpochMs>> = {}) {
    this.#mirror = mirror;
    this.#batch = new Batch(settings);
    this.#wokeAt = { ...wokeAt };
    for (const kind of [KIND.pod, KIND.node])
      for (const after of mirror.all(kind.kind).values()) this.#count({ after });
  }

  get nextAt(): EpochMs | undefined {
    return earliest(WOKEN.map((loop) => this.#dueAtOf(loop)));
  }

  add(concerns: Concerns, now: EpochMs): void {
    for (const loop of WOKEN) {
      const urgency = concerns[loop];
      if (!urgency) continue;
      const { delayMs, gapMs } = PACE[urgency];
      const at = Math.max(now + delayMs, (this.#wokeAt[loop] ?? 0) + gapMs);
      this.#dueAt.set(loop, Math.min(at, this.#dueAt.get(loop) ?? at));
    }
  }

  note(change: Change, now: EpochMs): void {
    this.#count(change);
    this.#noteForBatch(change, now);
    const concerns = concernsOf(change, {
      podsWait: this.#waitingPods > 0,
      anyLeaving: this.#leavingNodes > 0,
      hasBuffers: [KIND.capacityBuffer, KIND.provisioningRequest].some(({ kind }) => this.#mirror.all(kind).size > 0),
      isLeaving: (name) => isLeaving(itemOf('nodes', this.#mirror.find(KIND.node.kind, { name }))),
    });
    this.add(concerns, now);
  }

  /** Strikes off the loops that are due by `dueBy`, as woken at `now`. */
  take(dueBy: EpochMs, now: EpochMs): Woken[] {
    const loops = WOKEN.filter((loop) => (this.#dueAtOf(loop) ?? Infinity) <= dueBy);
    if (loops.includes('provision')) this.#batch.close();
    for (const loop of loops) {
      this.#dueAt.delete(loop);
      this.#wokeAt[loop] = now;
    }
    return loops;
  }

  #dueAtOf(loop: Woken): EpochMs | undefined {
    if (loop !== 'provision') return this.#dueAt.get(loop);
    const againAt = this.#waitingPods > 0 ? (this.#wokeAt.provision ?? 0) + WAITING_PODS_MS : undefined;
    // An open batch holds back every other wake of provision, which would plan for half of it.
    return this.#batch.closesAt ?? earliest([this.#dueAt.get('provision'), againAt]);
  }

  #count({ before, after }: Change): void {
    this.#waitingPods += Number(isWaiting(itemOf('pods', after))) - Number(isWaiting(itemOf('pods', before)));
    this.#leavingNodes += Number(isLeaving(itemOf('nodes', after))) - Number(isLeaving(itemOf('nodes', before)));
  }

  #noteForBatch({ before, after }: Change, now: EpochMs): void {
    if (after?.list === 'workloads' && after.item.replicas > (itemOf('workloads', before)?.replicas ?? 0)) {
      if (canForesee(after.item)) this.#batch.grew(sourceOf(after.item), now);
    }
    if (after?.list !== 'pods') return;
    const [was, pod] = [itemOf('pods', before), after.item];
    const isNews = !was || !isWaiting(was) || was.shape !== pod.shape || was.uid !== pod.uid;
    if (isWaiting(pod) && isNews) this.#batch.waits(this.#sourceOfPod(pod), now);
    else if (pod.nodeName && was && !was.nodeName) this.#batch.placed(this.#sourceOfPod(pod));
  }

  #sourceOfPod(pod: Pod): string {
    const { owner, namespace } = pod;
    const workload = owner && itemOf('workloads', this.#mirror.find(owner.kind, { namespace, name: owner.name }));
    return workload && canForesee(workload) ? sourceOf(workload) : podKey(pod);
  }
}

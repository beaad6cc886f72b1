import { isServing } from '../../../shared/model/pod.ts';
import type { FailedImages, Suspicion } from '../../../shared/model/records/rollouts.ts';
import type { EpochMs } from '../../../shared/model/time.ts';
import type { Inventory } from './inventory.ts';
import { keepsCrashing } from './recovery.ts';

/** One controller's pods may crash on any image. What they do next says whether this one was to blame. */
export function verdictOn(
  { members, replicas }: Inventory,
  { image, owner }: Suspicion,
  now: EpochMs,
): 'cleared' | 'confirmed' | undefined {
  const { pods, wanted, serving } = replicas.ownedBy(owner);
  const nodes = new Set(members.flatMap(({ name, claim }) => (claim.status.imageID === image ? name : [])));
  const isCleared = pods.some((pod) => (nodes.has(pod.nodeName ?? '') ? isServing(pod) : keepsCrashing(pod, now)));
  if (isCleared || wanted === 0) return 'cleared';
  return serving >= wanted ? 'confirmed' : undefined;
}

/** The record with its suspicions settled, if any can be. A cleared one stays, so that the image is not suspected again. */
export function settleSuspicions(inventory: Inventory, record: FailedImages, now: EpochMs): FailedImages | undefined {
  const { failed, suspected = [] } = record;
  const open = suspected.filter(({ image }) => failed.includes(image));
  const { cleared = [], confirmed = [] } = Object.groupBy(open, (each) => verdictOn(inventory, each, now) ?? 'open');
  if (cleared.length + confirmed.length === 0) return undefined;
  return {
    ...record,
    failed: failed.filter((id) => !cleared.some(({ image }) => image === id)),
    suspected: suspected.filter((each) => !confirmed.includes(each)),
  };
}

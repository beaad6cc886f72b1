import { z } from 'zod';
import { objectsNamedIn } from '../cluster/named-objects.ts';
import { withRequestedPods } from '../demand/gangs/requests.ts';
import type { ClusterView, NodeClassSummary } from '../model/cluster-view.ts';
import { devicesOfNodes } from '../model/devices/learned.ts';
import { usesDevices, withDevices } from '../model/devices/with-devices.ts';
import { canonicalJson, digest } from '../model/digest.ts';
import type { FailedMachine } from '../model/failed-machines.ts';
import { failedMachine, failedMachinesIn } from '../model/failed-machines.ts';
import { withFailingPlaces } from '../model/failing-places.ts';
import { withGangs } from '../model/kubernetes/pod-group.ts';
import { type LearnedSizes, learnedFrom, learnedSizes, withLearned } from '../model/learned-sizes.ts';
import { CAPACITY_TYPES, type ClassOffer, classKey, type Market, type Shortage } from '../model/market.ts';
import { recentMemo } from '../model/memo.ts';
import { withOverlays } from '../model/overlays.ts';
import { OPERATORS } from '../model/requirements.ts';
import { devicesOfType } from '../providers/registry.ts';
import type { Pass } from '../runtime/loop.ts';
import { getBlob, putBlob } from '../state/blob-cache.ts';
import { recordType } from '../state/store.ts';
import { withShortages } from './decide/shortages.ts';
import { rememberDevices } from './learned-devices.ts';
import { STORED_OFFER, type StoredOffer } from './stored-offer.ts';

const shortage = z.object({
  scope: z.string(),
  nodeClass: z.string().optional(),
  types: z
    .array(
      z.object({ key: z.string(), operator: z.enum(OPERATORS), values: z.array(z.string()).readonly().optional() }),
    )
    .readonly()
    .optional(),
  instanceType: z.string().optional(),
  zone: z.string().optional(),
  capacityType: z.enum(CAPACITY_TYPES).optional(),
  reason: z.string(),
  until: z.number(),
});

/** One record holds all that one failure ruled out, and is named for it, so marking never races and never reads. */
export const SHORTAGES = recordType('shortages', z.array(shortage));

/** By `classKey`: the digest of the offer that is in the bucket. */
export const OFFER_DIGESTS = recordType('offer-digest', z.string());

/** By `classKey`. */
export const LEARNED = recordType('learned-sizes', learnedSizes);

export const FAILED_MACHINES = recordType('failed-machines', z.array(failedMachine));

type Ports = Pick<Pass, 'store' | 'blobs' | 'clock'>;

/** Keeps decisions away from these offerings for a while. */
export async function markShortages(
  pass: Pick<Pass, 'store' | 'clock'>,
  shortages: readonly Shortage[],
): Promise<void> {
  if (shortages.length === 0) return;
  const marks = shortages.map(({ forMs, ...avoided }) => ({ ...avoided, until: pass.clock.now() + forMs }));
  await pass.store.put(SHORTAGES, digest(shortages), marks, Math.max(...marks.map(({ until }) => until)));
}

async function currentShortages({ store, clock }: Pick<Pass, 'store' | 'clock'>) {
  return [...(await store.list(SHORTAGES)).values()].flat().filter(({ until }) => until > clock.now());
}

/** Encoding a thousand types only to find them unchanged would be most of resolve's time. */
const lastPublished = recentMemo<{ digest?: string }>(4);

/** True if it differs from the offer before it. */
export async function publishOffer({ store, blobs }: Ports, value: StoredOffer): Promise<boolean> {
  const key = classKey(value.offer.ref);
  const storedDigest = await store.get(OFFER_DIGESTS, key);
  const last = lastPublished(
    [value.offer.types, JSON.stringify({ ...value, offer: { ...value.offer, types: [] } })],
    () => ({}),
  );
  if (storedDigest !== undefined && last.digest === storedDigest) return false;
  const fresh = await putBlob(blobs, STORED_OFFER, { key, value, storedDigest });
  last.digest = fresh;
  if (fresh !== storedDigest) await store.put(OFFER_DIGESTS, key, fresh);
  return fresh !== storedDigest;
}

/** The offers as they were published, by `classKey`. They outlive the table, which only spares fetching them. */
export async function publishedOffers(
  { store, blobs }: Ports,
  classes: readonly Pick<NodeClassSummary, 'ref' | 'metadata'>[],
  justRead?: ReadonlyMap<string, string>,
): Promise<Map<string, StoredOffer>> {
  const digests = justRead ?? (await store.list(OFFER_DIGESTS));
  const offers = new Map<string, StoredOffer>();
  await Promise.all(
    classes.map(async ({ ref, metadata }) => {
      const key = classKey(ref);
      const found = await getBlob(blobs, STORED_OFFER, { key, digest: digests.get(key) });
      if (found?.uid === metadata.uid) offers.set(key, found);
    }),
  );
  return new Map([...offers].sort(([a], [b]) => (a < b ? -1 : 1)));
}

export async function forgetClass({ store }: Ports, key: string): Promise<void> {
  await Promise.all([store.delete(OFFER_DIGESTS, key), store.delete(LEARNED, key)]);
}

/** Its types still price the nodes that run, but nothing launches or drifts on the strength of it. */
function asOf({ ref, metadata }: NodeClassSummary, offer: ClassOffer): ClassOffer {
  const name = `${ref.kind} ${ref.name}`;
  if (metadata.deletionTimestamp) return { ...offer, notReady: `${name} is being deleted.` };
  if (offer.generation >= metadata.generation) return offer;
  return { ...offer, notReady: `${name} has just changed, and is being resolved again.` };
}

/** The last adjustment of each published offer. While its inputs hold, a warm pass gets the very same object. */
const adjustments = new WeakMap<ClassOffer, { inputs: string; offer: ClassOffer }>();

function adjusted(offer: ClassOffer, sizes: LearnedSizes | undefined, view: ClusterView): ClassOffer {
  const overlays = view.overlays.map(({ metadata, spec }) => [metadata.name, metadata.annotations, spec]);
  const pools = overlays.length > 0 && view.pools.map(({ metadata, spec }) => [metadata.name, spec.template]);
  const inputs = JSON.stringify([sizes, overlays, pools]);
  let kept = adjustments.get(offer);
  if (kept?.inputs !== inputs) {
    kept = { inputs, offer: withOverlays(withLearned(offer, sizes), view) };
    adjustments.set(offer, kept);
  }
  return kept.offer;
}

/** A node teaches the very pass that first sees it, so one that came up too small is not bought twice. */
async function learn(pass: Pass, view: ClusterView, offers: Market, known: Map<string, LearnedSizes>) {
  const learned = learnedFrom(view, offers, known);
  for (const [key, sizes] of learned) {
    if (sizes === known.get(key)) continue;
    await pass.store
      .put(LEARNED, key, sizes)
      .catch((error: unknown) => pass.logger.warn('Could not keep the sizes that nodes report', { error }));
  }
  return learned;
}

/** A failure, too, counts in the very pass that first sees it. */
async function noteFailures(pass: Pass, view: ClusterView, known: FailedMachine[] = []): Promise<FailedMachine[]> {
  const at = { now: pass.clock.now(), settings: pass.cluster.settings };
  const failures = failedMachinesIn(view, known, at);
  if (canonicalJson(failures) === canonicalJson(known)) return failures;
  await pass.store
    .update(FAILED_MACHINES, 'latest', (latest = []) => failedMachinesIn(view, latest, at))
    .catch((error: unknown) => pass.logger.warn('Could not keep the machines that have failed', { error }));
  return failures;
}

/** The view, and what can be bought now: each class's offer, under real nodes' sizes, overlays, shortages and failures. */
export async function viewWithMarket(pass: Pass): Promise<{ view: ClusterView; market: Market }> {
  const [view, digests, shortages, known, failed] = await Promise.all([
    pass.view().then((read) => withRequestedPods(read, pass.clock.now())),
    pass.store.list(OFFER_DIGESTS),
    currentShortages(pass),
    pass.store.list(LEARNED),
    pass.store.get(FAILED_MACHINES, 'latest'),
  ]);
  const published = await publishedOffers(pass, view.nodeClasses, digests);
  const learned = await learn(pass, view, new Map([...published].map(([key, { offer }]) => [key, offer])), known);
  const failures = await noteFailures(pass, view, failed);
  const market = new Map<string, ClassOffer>();
  for (const summary of view.nodeClasses) {
    const key = classKey(summary.ref);
    const stored = published.get(key);
    if (!stored) continue;
    const offer = withShortages(adjusted(stored.offer, learned.get(key), view), stored.scope, shortages);
    market.set(key, asOf(summary, withFailingPlaces(offer, failures, view, pass.clock.now())));
  }
  const named = await objectsNamedIn(pass.kube, view);
  const remembered = usesDevices(view, named) ? await rememberDevices(pass, devicesOfNodes(view, named)) : undefined;
  return withDevices(withGangs(view, named), market, { objects: named, remembered, predict: devicesOfType });
}

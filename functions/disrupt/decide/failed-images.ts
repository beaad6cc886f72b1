import type { NodeClassSummary } from '../../../shared/model/cluster-view.ts';
import { classKey, classKeyOf, unacceptedTrait } from '../../../shared/model/market.ts';
import { isReady } from '../../../shared/model/node.ts';
import { isServing, ownerKey, type Pod, podKey } from '../../../shared/model/pod.ts';
import { launchedAtOf, traitsOf } from '../../../shared/model/records/claims.ts';
import { type FailedImages, failedImagesOf, type Suspicion } from '../../../shared/model/records/rollouts.ts';
import type { Moment } from '../../../shared/model/settings.ts';
import { type EpochMs, HOUR_MS } from '../../../shared/model/time.ts';
import { backoffOf } from './backoff.ts';
import { type Inventory, isCandidate, isInitialized, type Member, namesOf, serves } from './inventory.ts';
import type { Recovery } from './recovery.ts';
import { failedStart, failingPods, keepsCrashing } from './recovery.ts';
import { settleSuspicions, verdictOn } from './suspected-images.ts';

/** A machine that has not joined after this share of its deadline is unlikely to. */
const HOPELESS_SHARE = 2 / 3;
/** One machine that does not join may have a fault of its own. */
const FAILURES_TO_JOIN = 2;
const MOST_KEPT = 20;
/** A pod that begins to crash later than this has shown that it can run on its image. */
const SUSPECT_WITHIN_MS = HOUR_MS;

/** A class's record, where it should change. For a failed image its provider launches an earlier one of the same terms. */
export interface ImageNote {
  readonly nodeClass: NodeClassSummary;
  readonly record: FailedImages;
  /** Those that are newly set aside. */
  readonly images: readonly string[];
  readonly message: string;
}

interface Failure {
  readonly node: Member;
  readonly worked: readonly string[];
  readonly message: string;
  readonly suspicion?: Suspicion;
}

const imagesOf = (members: readonly Member[]): string[] => [
  ...new Set(members.flatMap(({ claim }) => claim.status.imageID ?? [])),
];

/** Whether its class now gives another image. Any other drift says nothing about the image. */
function hasEarlierImage({ market }: Inventory, member: Member): boolean {
  const { claim, type } = member;
  const offer = market.get(classOf(member));
  const imageTraits = Object.entries(traitsOf(claim) ?? {}).filter(([, value]) => value === claim.status.imageID);
  return offer !== undefined && unacceptedTrait(offer, type, Object.fromEntries(imageTraits)) !== undefined;
}

const withEarlierImage = (inventory: Inventory, like: Member): Member[] =>
  inventory.members.filter(
    (each) => classOf(each) === classOf(like) && isCandidate(each) && hasEarlierImage(inventory, each),
  );

/** A sibling is Ready on a node with the same image, so the pod fails for some other change. */
function worksOnImage({ members, replicas }: Inventory, pod: Pod, { claim }: Member): boolean {
  const alike = new Set(namesOf(members.filter((each) => each.claim.status.imageID === claim.status.imageID)));
  return replicas.siblingsOf(pod).some((sibling) => isServing(sibling) && alike.has(sibling.nodeName ?? ''));
}

function failedPods(inventory: Inventory, verdicts: readonly Recovery[], now: EpochMs): Failure[] {
  return verdicts.flatMap((verdict) => {
    const { change, image } = verdict.departure;
    if (verdict.state !== 'failed' || change === undefined || image === undefined) return [];
    return inventory.members.flatMap((node) => {
      const pod = failingPods(verdict, now).find(
        (each) => each.nodeName === node.name && !worksOnImage(inventory, each, node),
      );
      const isNew =
        pod && isCandidate(node) && !hasEarlierImage(inventory, node) && node.claim.status.imageID !== image;
      return isNew ? { node, worked: [image], message: `Pod ${podKey(pod)} does not become Ready on it.` } : [];
    });
  });
}

/** With no sibling to compare with, the only way to learn whether the image is to blame is to try the pod on an earlier one. */
function loneCrashes(
  inventory: Inventory,
  alike: readonly Member[],
  image: string,
  now: EpochMs,
): Omit<Failure, 'worked'>[] {
  return alike.flatMap((node) =>
    node.movable.flatMap((pod) => {
      if (!pod.owner || !keepsCrashing(pod, now) || now > (pod.startedAt ?? 0) + SUSPECT_WITHIN_MS) return [];
      const suspicion = { image, owner: ownerKey(pod.namespace, pod.owner) };
      const message = `Pod ${podKey(pod)} keeps crashing on it. If it does so on the earlier image too, this one is used again.`;
      return verdictOn(inventory, suspicion, now) ? [] : { node, message, suspicion };
    }),
  );
}

function failedStarts(inventory: Inventory, now: EpochMs): Failure[] {
  const byImage = Map.groupBy(inventory.members.filter(isCandidate), ({ claim }) => claim.status.imageID);
  return [...byImage].flatMap(([image, alike]) => {
    const [node] = alike;
    if (!node || !image || alike.some(serves) || hasEarlierImage(inventory, node)) return [];
    const earlier = withEarlierImage(inventory, node);
    const pod = failedStart(inventory, alike, earlier, now);
    const worked = imagesOf(earlier);
    if (pod) return { node, worked, message: `Pod ${podKey(pod)} does not become Ready on it.` };
    const [crash] = earlier.length > 0 ? loneCrashes(inventory, alike, image, now) : [];
    return crash ? { ...crash, worked } : [];
  });
}

/** An image that no node has joined on, while others of the class have on an image that it has replaced. */
function failedJoins(inventory: Inventory, { now, settings }: Moment): Failure[] {
  const { members } = inventory;
  const hopelessAt = ({ claim }: Member) => launchedAtOf(claim) + settings.registrationTimeout * HOPELESS_SHARE;
  const hasJoined = (member: Member) => isInitialized(member) || (member.node && isReady(member.node));
  const stuck = members.filter((each) => each.claim.status.imageID && !hasJoined(each) && hopelessAt(each) <= now);
  return [...Map.groupBy(stuck, ({ claim }) => claim.status.imageID)].flatMap(([image, [node, ...others]]) => {
    if (!node || imagesOf(members.filter(isInitialized)).includes(image ?? '')) return [];
    const outdated = withEarlierImage(inventory, node);
    const earlier = outdated.filter((each) => backoffOf(each, 'Drifted')?.cause === 'launch');
    if (outdated.length === 0 || 1 + others.length + earlier.length < FAILURES_TO_JOIN) return [];
    const message = `NodeClaim ${node.claim.metadata.name} does not get a Ready Node on it.`;
    return { node, worked: imagesOf(outdated), message };
  });
}

const specOf = ({ claim }: Member): string | undefined => traitsOf(claim)?.NodeClassDrift;
const classOf = ({ claim }: Member): string => classKeyOf(claim);

export function imageNotes(inventory: Inventory, verdicts: readonly Recovery[], at: Moment): ImageNote[] {
  const failures = Map.groupBy(
    [...failedPods(inventory, verdicts, at.now), ...failedStarts(inventory, at.now), ...failedJoins(inventory, at)],
    ({ node }) => classOf(node),
  );
  return inventory.view.nodeClasses.flatMap((nodeClass): ImageNote | [] => {
    const before = failedImagesOf(nodeClass);
    const settled = settleSuspicions(inventory, before, at.now);
    if (settled) return { nodeClass, record: settled, images: [], message: '' };
    const { failed, worked, suspected = [] } = before;
    const own = (failures.get(classKey(nodeClass.ref)) ?? []).filter(
      ({ suspicion }) => !suspected.some(({ image }) => image === suspicion?.image),
    );
    const images = imagesOf(own.map(({ node }) => node)).filter((image) => !failed.includes(image));
    if (images.length === 0) return [];
    const serving = inventory.members.filter((each) => classOf(each) === classKey(nodeClass.ref) && serves(each));
    const isEditedToo =
      serving.length > 0 && !own.some(({ node }) => serving.some((each) => specOf(each) === specOf(node)));
    const proven = imagesOf(own.flatMap(({ node, suspicion }) => (suspicion ? [] : node)));
    const suspicions = own.flatMap(({ suspicion }) => (suspicion && images.includes(suspicion.image) ? suspicion : []));
    const record = {
      suspected: [...suspected, ...suspicions].filter(({ image }) => !proven.includes(image)).slice(-MOST_KEPT),
      generation: isEditedToo ? nodeClass.metadata.generation : undefined,
      failed: [...failed, ...images].slice(-MOST_KEPT),
      worked: [...new Set([...worked, ...own.flatMap((each) => each.worked)])].slice(-MOST_KEPT),
    };
    return { nodeClass, record, images, message: `Image ${images.join(', ')} is set aside. ${own[0]?.message}` };
  });
}

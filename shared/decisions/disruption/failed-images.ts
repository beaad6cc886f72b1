import { launchedAtOf, traitsOf } from '../../model/claim-records.ts';
import type { NodeClassSummary } from '../../model/cluster-view.ts';
import { groupBy } from '../../model/group-by.ts';
import { classKey, unacceptedTrait } from '../../model/market.ts';
import { isReady } from '../../model/node.ts';
import { podKey } from '../../model/pod.ts';
import { FAILED_IMAGES, type FailedImages } from '../../model/rollout-records.ts';
import type { Settings } from '../../model/settings.ts';
import type { EpochMs } from '../../model/time.ts';
import { ownerKey } from '../replicas.ts';
import { backoffOf } from './backoff.ts';
import { type Fleet, isCandidate, isInitialized, type Member, namesOf, podsOf, serves } from './fleet.ts';
import type { Verdict } from './recovery.ts';
import { patienceFor } from './recovery.ts';

/** A machine that has not joined after this share of its deadline is unlikely to. */
const HOPELESS_SHARE = 2 / 3;
/** One machine that does not join may have a fault of its own. */
const FAILURES_TO_JOIN = 2;
const MOST_KEPT = 20;

/** Images to add to a class's record. Its provider then launches an earlier one, if the same terms have given one. */
export interface ImageNote {
  readonly nodeClass: NodeClassSummary;
  readonly record: FailedImages;
  readonly images: readonly string[];
  readonly message: string;
}

interface Failure {
  readonly node: Member;
  readonly worked: readonly string[];
  readonly message: string;
}

const imagesOf = (members: readonly Member[]): string[] => [
  ...new Set(members.flatMap(({ claim }) => claim.status.imageID ?? [])),
];

/** Whether its class now gives another image. Any other drift says nothing about the image. */
function hasEarlierImage({ market }: Fleet, member: Member): boolean {
  const { claim, type } = member;
  const offer = market.get(classOf(member));
  const imageTraits = Object.entries(traitsOf(claim) ?? {}).filter(([, value]) => value === claim.status.imageID);
  return offer !== undefined && unacceptedTrait(offer, type, Object.fromEntries(imageTraits)) !== undefined;
}

const withEarlierImage = (fleet: Fleet, like: Member): Member[] =>
  fleet.members.filter((each) => classOf(each) === classOf(like) && isCandidate(each) && hasEarlierImage(fleet, each));

function failedPods(fleet: Fleet, verdicts: readonly Verdict[]): Failure[] {
  return verdicts.flatMap(({ state, departure: { change, image }, overdue }) => {
    if (state !== 'failed' || change === undefined || image === undefined) return [];
    return fleet.members.flatMap((node) => {
      const pod = overdue.find(({ nodeName }) => nodeName === node.name);
      const isNew = pod && isCandidate(node) && !hasEarlierImage(fleet, node) && node.claim.status.imageID !== image;
      return isNew ? { node, worked: [image], message: `Pod ${podKey(pod)} does not become Ready on it.` } : [];
    });
  });
}

/**
 * New nodes get a new image without any move, as when they replace dead ones. It has failed if no pod is Ready on it,
 * and pods are overdue there whose siblings are Ready on the image before it, or went down with their node.
 */
function failedStarts(fleet: Fleet, now: EpochMs): Failure[] {
  const { members, replicas } = fleet;
  const byImage = groupBy(members.filter(isCandidate), ({ claim }) => claim.status.imageID);
  return [...byImage].flatMap(([image, [node, ...others]]) => {
    if (!node || !image || [node, ...others].some(serves) || hasEarlierImage(fleet, node)) return [];
    const earlier = withEarlierImage(fleet, node);
    const down = new Set(namesOf(earlier.filter((each) => each.node && !isReady(each.node))));
    const names = new Set(namesOf(earlier));
    const overdue = podsOf([node, ...others].filter((each) => isReady(each.node))).filter((pod) => {
      const siblings = pod.owner ? replicas.ownedBy(ownerKey(pod.namespace, pod.owner)).pods : [];
      const worked = siblings.filter(
        ({ nodeName = '', ready }) => down.has(nodeName) || (ready && names.has(nodeName)),
      );
      return worked.length > 0 && now >= Math.max(pod.createdAt, pod.startedAt ?? 0) + patienceFor(worked);
    });
    const [pod, another] = overdue;
    return pod && another
      ? { node, worked: imagesOf(earlier), message: `Pod ${podKey(pod)} does not become Ready on it.` }
      : [];
  });
}

/** An image that no node has joined on, while others of the class have on an image that it has replaced. */
function failedJoins(fleet: Fleet, { now, settings }: { now: EpochMs; settings: Settings }): Failure[] {
  const { members } = fleet;
  const hopelessAt = ({ claim }: Member) => launchedAtOf(claim) + settings.registrationTimeout * HOPELESS_SHARE;
  const stuck = members.filter(
    (member) =>
      member.claim.status.imageID &&
      !(member.node && isReady(member.node)) &&
      !isInitialized(member) &&
      hopelessAt(member) <= now,
  );
  return [...groupBy(stuck, ({ claim }) => claim.status.imageID)].flatMap(([image, [node, ...others]]) => {
    if (!node || imagesOf(members.filter(isInitialized)).includes(image ?? '')) return [];
    const outdated = withEarlierImage(fleet, node);
    const earlier = outdated.filter((each) => backoffOf(each, 'Drifted')?.cause === 'launch');
    if (outdated.length === 0 || 1 + others.length + earlier.length < FAILURES_TO_JOIN) return [];
    return {
      node,
      worked: imagesOf(outdated),
      message: `NodeClaim ${node.claim.metadata.name} does not get a Ready Node on it.`,
    };
  });
}

const classOf = ({ claim }: Member): string => classKey(claim.spec.nodeClassRef);

export function imageNotes(
  fleet: Fleet,
  verdicts: readonly Verdict[],
  at: { now: EpochMs; settings: Settings },
): ImageNote[] {
  const failures = groupBy(
    [...failedPods(fleet, verdicts), ...failedStarts(fleet, at.now), ...failedJoins(fleet, at)],
    ({ node }) => classOf(node),
  );
  return fleet.view.nodeClasses.flatMap((nodeClass) => {
    const own = failures.get(classKey(nodeClass.ref)) ?? [];
    const { failed = [], worked = [] } = FAILED_IMAGES.read(nodeClass) ?? {};
    const images = imagesOf(own.map(({ node }) => node)).filter((image) => !failed.includes(image));
    if (images.length === 0) return [];
    const record = {
      failed: [...failed, ...images].slice(-MOST_KEPT),
      worked: [...new Set([...worked, ...own.flatMap((each) => each.worked)])].slice(-MOST_KEPT),
    };
    return { nodeClass, record, images, message: `Image ${images.join(', ')} is set aside. ${own[0]?.message}` };
  });
}

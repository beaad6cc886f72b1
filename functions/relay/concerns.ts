import { LOOPS, type LoopName } from '../../events/wake.ts';
import type { NodeClaim } from '../../shared/model/api/node-claim.ts';
import type { NodePool } from '../../shared/model/api/node-pool.ts';
import type { NodeClassSummary, ViewEntry, ViewList } from '../../shared/model/cluster-view.ts';
import { isTrue } from '../../shared/model/conditions.ts';
import { LABEL } from '../../shared/model/labels.ts';
import type { Node } from '../../shared/model/node.ts';
import { isDaemon, isFinished, type Pod } from '../../shared/model/pod.ts';
import { isDeleting, isInterrupted } from '../../shared/model/records/claims.ts';
import { PLANNED_PODS } from '../../shared/model/records/planned-pods.ts';
import { DISRUPTED_TAINT, sameTaint } from '../../shared/model/taints.ts';
import type { Change } from './mirror.ts';

export type Woken = Exclude<LoopName, 'relay'>;
export const WOKEN: readonly Woken[] = LOOPS.filter((loop) => loop !== 'relay');

/** `now`: something waits on it. `soon`: within a second. `later`: a few times a minute is enough. */
export type Urgency = 'now' | 'soon' | 'later';
export type Concerns = Partial<Record<Woken, Urgency | false>>;

/** What else is going on, which decides whether a change matters. */
export interface Situation {
  readonly podsWait: boolean;
  readonly hasBuffers: boolean;
  readonly anyLeaving: boolean;
  isLeaving(nodeName: string): boolean;
}

export const EVERY_LOOP: Concerns = {
  provision: 'soon',
  launch: 'soon',
  disrupt: 'soon',
  terminate: 'soon',
  resolve: 'soon',
  collect: 'later',
};

export const isWaiting = (pod?: Pod): boolean =>
  pod?.unschedulableSince !== undefined && !pod.nominatedNodeName && pod.deletedAt === undefined && !isDaemon(pod);

export const isLeaving = (node?: Node): boolean =>
  !!node && (node.deletedAt !== undefined || node.taints.some((taint) => sameTaint(taint, DISRUPTED_TAINT)));

export const itemOf = <List extends ViewList>(list: List, entry?: ViewEntry) =>
  (entry?.list === list ? entry.item : undefined) as Extract<ViewEntry, { list: List }>['item'] | undefined;

/** A pod that begins to wait goes to the batch instead. */
function ofPod(before: Pod | undefined, after: Pod | undefined, situation: Situation): Concerns {
  const nodeName = after?.nodeName ?? before?.nodeName;
  if (!nodeName) return { disrupt: !after && 'later' };
  const holds = (pod?: Pod): boolean => !!pod?.nodeName && !isFinished(pod);
  const cameOrWent = holds(before) !== holds(after);
  const leaving = situation.isLeaving(nodeName);
  const protection = (pod?: Pod) => `${pod?.doNotDisrupt} ${pod?.doNotEvict} ${pod?.safeToEvict}`;
  const unblocked = leaving && protection(before) !== protection(after);
  // A drain may be keeping a workload's last Ready pod until this one is Ready.
  const relieves = situation.anyLeaving && !!after?.ready && !before?.ready;
  const provision = ((cameOrWent && situation.hasBuffers) || unblocked) && 'soon';
  return { terminate: (leaving || relieves) && 'soon', provision, disrupt: 'later' };
}

function ofNode(before: Node | undefined, after: Node | undefined, situation: Situation): Concerns {
  const ending = !after || after.deletedAt !== undefined;
  const launch = !ending && after.labels[LABEL.initialized] !== 'true' && 'now';
  const terminate = ending && (before?.deletedAt === undefined ? 'now' : 'soon');
  const provision = (situation.podsWait || situation.hasBuffers || ending) && 'soon';
  return { launch, terminate, provision, resolve: (!before || !after) && 'later', disrupt: 'later' };
}

function stageOf(claim?: NodeClaim): 'absent' | 'new' | 'launched' | 'initialized' | 'deleting' {
  if (!claim) return 'absent';
  if (isDeleting(claim)) return 'deleting';
  if (isTrue(claim, 'Initialized')) return 'initialized';
  return isTrue(claim, 'Launched') ? 'launched' : 'new';
}

/** Most changes to a claim are a loop's own writes, so only a new stage is news to any but disrupt. */
function ofClaim(before: NodeClaim | undefined, after: NodeClaim | undefined, situation: Situation): Concerns {
  const stage = stageOf(after);
  if (after && stage === stageOf(before)) return { disrupt: stage !== 'new' && stage !== 'launched' && 'later' };
  // A loop that makes a claim, or hears of its interruption, wakes the next itself. Another wake at once would only compete.
  if (after && stage === 'new') return { launch: PLANNED_PODS in after.metadata.annotations ? 'later' : 'soon' };
  if (after && isInterrupted(after))
    return { terminate: 'later', provision: 'later', disrupt: 'later', resolve: 'later' };
  if (stage === 'launched') return { resolve: 'later' };
  if (stage === 'initialized') return { disrupt: 'soon', resolve: 'later', provision: situation.podsWait && 'soon' };
  if (stage === 'deleting') return { terminate: 'now', provision: 'soon', disrupt: 'later', resolve: 'later' };
  return { provision: 'soon', disrupt: 'soon', resolve: 'later' };
}

type Configuration = NodePool | NodeClassSummary;

/** Resolve writes their status, so a change of that alone is no news to it. */
function isEdit(before?: Configuration, after?: Configuration): boolean {
  const edition = ({ metadata: { uid, generation, deletionTimestamp, annotations, labels } }: Configuration): string =>
    JSON.stringify([uid, generation, deletionTimestamp, annotations, labels]);
  return !before || !after || edition(before) !== edition(after);
}

function ofPool(before: NodePool | undefined, after: NodePool | undefined): Concerns {
  const edited = isEdit(before, after);
  const readiness = (pool?: NodePool) => `${pool?.status.conditions.map(({ type, status }) => type + status)}`;
  if (!edited && readiness(before) === readiness(after)) return {};
  return { resolve: edited && 'now', provision: 'now', disrupt: 'soon', launch: edited && 'soon' };
}

/** Which loops a change concerns, and how much. */
export function concernsOf({ before, after }: Change, situation: Situation): Concerns {
  const both = <List extends ViewList>(list: List) => [itemOf(list, before), itemOf(list, after)] as const;
  const ifNeeded = (situation.podsWait || situation.hasBuffers) && 'soon';
  if (before?.list === 'rejected' || after?.list === 'rejected') return EVERY_LOOP;
  switch ((after ?? before)?.list ?? 'claims') {
    case 'pods':
      return ofPod(...both('pods'), situation);
    case 'nodes':
      return ofNode(...both('nodes'), situation);
    case 'claims':
      return ofClaim(...both('claims'), situation);
    case 'pools':
      return ofPool(...both('pools'));
    case 'nodeClasses':
      return { resolve: isEdit(...both('nodeClasses')) && 'now', provision: 'now', launch: 'soon', disrupt: 'soon' };
    case 'overlays':
    case 'capacityBuffers':
      return { resolve: 'soon', provision: 'soon', disrupt: 'later' };
    case 'provisioningRequests':
      return { provision: 'now', disrupt: 'later' };
    case 'podTemplates':
    case 'workloads':
      return { provision: situation.hasBuffers && 'soon', disrupt: situation.anyLeaving && 'soon' };
    case 'podDisruptionBudgets':
      return {
        terminate: situation.anyLeaving && 'soon',
        provision: situation.anyLeaving && 'later',
        disrupt: 'later',
      };
    case 'daemonSets':
      return { provision: ifNeeded, disrupt: 'later' };
    case 'quotas':
      return {};
    default:
      return { provision: ifNeeded };
  }
}

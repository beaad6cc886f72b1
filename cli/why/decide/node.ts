import { createBlockers } from '../../../functions/disrupt/decide/blockers.ts';
import { type DisruptionMoment, decideDisruption } from '../../../functions/disrupt/decide/decide.ts';
import type { Inventory, Member } from '../../../functions/disrupt/decide/inventory.ts';
import { type Hold, KEPT_CODES, type KeptCode, poolNamed } from '../../../functions/disrupt/decide/kept.ts';
import type { Move } from '../../../functions/disrupt/decide/move.ts';
import { findByName } from '../../../shared/model/api/metadata.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { conditionOf, KEPT_CONDITION } from '../../../shared/model/conditions.ts';
import type { Market } from '../../../shared/model/market.ts';
import { MACHINE } from '../../../shared/model/records/claims.ts';
import { drainDeadline } from '../../../shared/model/records/drain-deadline.ts';
import { type EpochMs, toTimestamp } from '../../../shared/model/time.ts';
import type { Answer } from './answer.ts';

/** These rest on the deployment's config or its store, which a kubeconfig does not reach. The claim records them. */
const ONLY_RECORDED: readonly KeptCode[] = [
  'ProvisionOnly',
  'HourlyCap',
  'RepairBraked',
  'TooFewSpotTypes',
  'AwaitingRecovery',
  'Webhook',
];

/** Why a node stays, or is about to go. Undefined if there is no such Node or NodeClaim. */
export function whyNode(
  view: ClusterView,
  market: Market,
  at: DisruptionMoment,
  { kind, name }: { readonly kind: 'Node' | 'NodeClaim'; readonly name: string },
): Answer | undefined {
  const { inventory, moves, kept } = decideDisruption(view, market, at);
  const claim = kind === 'NodeClaim' ? findByName(view.claims, name) : undefined;
  const member = inventory.members.find((each) => (kind === 'Node' ? each.node?.name === name : each.claim === claim));
  const nodeName = member?.name ?? (kind === 'Node' ? name : claim?.status.nodeName);
  const hold = kept.find(({ node }) => node === nodeName);
  const move = moves.find(({ members }) => members.some((each) => each === member));
  if (member && (hold?.code === 'Terminating' || hold?.code === 'NotInitialized')) {
    return hold.code === 'Terminating' ? draining(inventory, member, hold, at.now) : starting(member, hold);
  }
  const verdict = (member && !member.move && recordedHold(member, hold)) || hold;
  const answer = verdict ? answerOf(verdict) : move && going(move);
  return answer && view.nodes.some((node) => node.name === nodeName && node.cordoned)
    ? cordoned(answer, nodeName ?? name, !verdict)
    : answer;
}

/** Someone else cordoned it, since Joiner only taints. That explains its empty room, and not why it stays. */
function cordoned(answer: Answer, node: string, isGoing: boolean): Answer {
  const reason = `It is cordoned, so it takes no new pods. Joiner neither lifts a cordon nor drains a node for one. ${answer.reason}`;
  if (isGoing || answer.code === 'Unmanaged') return { ...answer, reason };
  const change = `To use it again, run "kubectl uncordon ${node}". To have it drained and removed, run "kubectl delete node ${node}".`;
  return { ...answer, reason, change: `${change} Otherwise: ${answer.change}` };
}

const answerOf = ({ code, reason, holder }: Hold): Answer => ({ code, reason, holder, change: KEPT_CODES[code] });

function going({ reason, message, forced }: Move): Answer {
  const change = forced ? undefined : 'To keep it, annotate it karpenter.sh/do-not-disrupt=true.';
  return { code: reason, reason: `Joiner would remove it now. ${message}`, change };
}

function recordedHold({ claim, policy }: Member, worked: Hold | undefined): Hold | undefined {
  const { reason = '', message = '' } = conditionOf(claim, KEPT_CONDITION) ?? {};
  const isCode = (text: string): text is KeptCode => Object.hasOwn(KEPT_CODES, text);
  if (!isCode(reason) || reason === worked?.code) return undefined;
  // Whether spot-to-spot is on is the deployment's setting too, and here it is only assumed to be off.
  if (!ONLY_RECORDED.includes(reason) && worked?.code !== 'SpotToSpotOff') return undefined;
  return { code: reason, reason: message, holder: policy && poolNamed(policy.name) };
}

/** The first stage that the claim has not passed, in the words of the loop that is working on it. */
const stalledAt = ({ claim }: Member, stages: readonly string[]): string | undefined =>
  stages.map((stage) => conditionOf(claim, stage)).find((each) => each && each.status !== 'True' && each.message)
    ?.message;

function starting(member: Member, hold: Hold): Answer {
  const detail = stalledAt(member, ['Launched', 'Registered', 'Initialized']);
  const standby = MACHINE.read(member.claim)?.standby && 'Its machine was started from standby.';
  return answerOf({ ...hold, reason: [hold.reason, standby, detail].filter(Boolean).join(' ') });
}

function draining(inventory: Inventory, member: Member, hold: Hold, now: EpochMs): Answer {
  const blocker = member.pods.map(createBlockers(inventory, now).ofPod).find((each) => each);
  const detail = blocker?.reason ?? stalledAt(member, ['Drained', 'VolumesDetached']);
  const deadline = drainDeadline(member.claim);
  const end = deadline !== undefined && `The drain ends at ${toTimestamp(deadline)} whatever its pods say.`;
  const reason = [hold.reason, detail, end].filter(Boolean).join(' ');
  const change = KEPT_CODES[blocker?.code ?? hold.code];
  return { code: hold.code, reason, holder: blocker?.holder ?? hold.holder, change };
}

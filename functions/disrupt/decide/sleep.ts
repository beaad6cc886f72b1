import { describeSleep } from '../../../shared/model/capacity/sleep.ts';
import { isBackendOf, type Webhook } from '../../../shared/model/capacity/webhooks.ts';
import { isServing, type Pod, podKey } from '../../../shared/model/pod.ts';
import type { DisruptionPlan } from './disruption-plan.ts';
import { abandonedPods } from './forced.ts';
import { type Candidate, isCandidate, isLeaving, type Member, namesOf } from './inventory.ts';
import type { Hold } from './kept.ts';
import { moveOf } from './move.ts';
import { replaceOutdated } from './replace.ts';
import { webhooksThatStopWaking } from './waking-webhooks.ts';

/** `unreadable` where they could not be read, and undefined where nobody asked, as in a plan. */
export type KnownWebhooks = readonly Webhook[] | 'unreadable' | undefined;

/** The pods of each node that stop while it sleeps. */
type Stopping = ReadonlyMap<Candidate, readonly Pod[]>;

const UNREADABLE: Hold = {
  code: 'Unreadable',
  reason: 'Joiner cannot read the admission webhooks, so it cannot tell whether the cluster would wake.',
};

/** One node stays for each webhook that the cluster cannot do without. */
function webhookHolds(
  { inventory, asleep }: DisruptionPlan,
  stopping: Stopping,
  webhooks: readonly Webhook[],
): Map<Candidate, Hold> {
  const { view } = inventory;
  const stopped = new Set([...stopping.values()].flat());
  const leaving = new Set<string | undefined>(namesOf(inventory.members.filter(isLeaving)));
  const awake = inventory.policies.find(({ name, pool }) => !asleep.has(name) && pool.spec.replicas !== 0);
  const causes = webhooksThatStopWaking(webhooks, view);
  const holds = new Map<Candidate, Hold>();
  for (const webhook of webhooks) {
    const what = causes.get(webhook);
    const cause = what
      ? `is asked about ${what}, so the cluster could not wake without it`
      : awake && `NodePool ${awake.name} is awake`;
    const backends = cause ? view.pods.filter((pod) => isBackendOf(webhook, pod) && pod.deletedAt === undefined) : [];
    if (backends.some((pod) => isServing(pod) && !stopped.has(pod) && !leaving.has(pod.nodeName))) continue;
    const hosts = [...stopping].flatMap(([node, pods]) =>
      pods.filter((pod) => backends.includes(pod)).map((pod) => ({ node, pod })),
    );
    const [host] = hosts.sort(
      (a, b) => Number(b.pod.ready) - Number(a.pod.ready) || a.node.name.localeCompare(b.node.name),
    );
    if (!host) continue;
    const { configuration: holder } = webhook;
    const reason = `Pod ${podKey(host.pod)} serves ${holder.kind} ${holder.name}, which fails closed, and ${cause}.`;
    holds.set(host.node, { code: 'Webhook', reason, holder });
  }
  return holds;
}

/** No successor can be Ready while its pool sleeps, so a budget must allow all of its pods to go, or none does. */
function budgetHoldFinder(
  { blockers: { rules }, asleep }: DisruptionPlan,
  stopping: Stopping,
): (node: Candidate) => Hold | undefined {
  const byBudget = Map.groupBy([...stopping.values()].flat().filter(isServing), (pod) => rules.budgetsOf(pod)[0]);
  return (node) => {
    if (asleep.get(node.policy.name)?.graceMs !== undefined || node.claim.spec.terminationGracePeriod) return undefined;
    for (const pod of stopping.get(node) ?? []) {
      const [budget] = rules.budgetsOf(pod);
      if (!budget) continue;
      const isTooMany = isServing(pod) && (byBudget.get(budget)?.length ?? 0) > budget.disruptionsAllowed;
      if (!isTooMany && !rules.protectionOf(pod)) continue;
      const { namespace, name } = budget;
      const reason = `PodDisruptionBudget ${podKey(budget)} does not let pod ${podKey(pod)} stop, and the sleep has no terminationGracePeriod.`;
      return { code: 'BudgetKeepsAwake', reason, holder: { kind: 'PodDisruptionBudget', namespace, name } };
    }
    return undefined;
  };
}

/**
 * The nodes of pools that are asleep. Those whose pods all stop go at once, so that no pod is moved to a node that goes
 * next. One with pods that an awake pool could take is replaced first, like any other.
 */
export function removeAsleep(plan: DisruptionPlan, webhooks: KnownWebhooks): void {
  const { inventory, blockers } = plan;
  const sleepers = [...plan.asleep].map(([pool, sleep]) => ({
    members: inventory.inPool(pool).filter(plan.isOpen),
    message: describeSleep(pool, sleep),
  }));
  const nodes = sleepers.flatMap(({ members }) => members.filter(isCandidate));
  const stopping = new Map(nodes.map((node) => [node, abandonedPods(plan, node)]));
  const heldByWebhook =
    nodes.length > 0 && typeof webhooks === 'object' ? webhookHolds(plan, stopping, webhooks) : undefined;
  const budgetHold = budgetHoldFinder(plan, stopping);

  for (const { members, message } of sleepers) {
    const remove = (member: Member) => plan.accept({ ...moveOf('Asleep', [member], message), forced: true });
    for (const node of members) {
      if (!isCandidate(node)) {
        if (node.movable.length === 0) remove(node);
        continue;
      }
      const pods = stopping.get(node) ?? [];
      const hold =
        blockers.blockerOf(
          node,
          'Asleep',
          pods.map(({ shape }) => shape.id),
        ) ??
        (webhooks === 'unreadable' ? UNREADABLE : heldByWebhook?.get(node)) ??
        budgetHold(node);
      if (hold) plan.keep(node, { ...hold, reason: `${message} ${hold.reason}` });
      else if (pods.length === node.movable.length) remove(node);
      else replaceOutdated(plan, [{ node, reason: 'Asleep', message }]);
    }
  }
}

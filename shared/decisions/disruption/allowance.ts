import { isTrue } from '../../model/conditions.ts';
import { groupBy } from '../../model/group-by.ts';
import { isReady } from '../../model/node.ts';
import { type EpochMs, earliest, HOUR_MS } from '../../model/time.ts';
import { type Candidate, type Fleet, isInitialized, isLeaving, type Member } from './fleet.ts';
import type { History } from './history.ts';
import { type Hold, poolNamed } from './kept.ts';
import type { BudgetRule, Policy } from './policy.ts';
import type { BudgetReason } from './pool-annotations.ts';
import type { MoveReason } from './records.ts';

/** How much more each pool lets go just now, by its budgets, windows and hourly cap. */
export interface Allowance {
  /** Why these nodes may not go, on top of all that has been taken. */
  objection(nodes: readonly Candidate[], reason: MoveReason): Hold | undefined;
  take(nodes: readonly Candidate[]): void;
}

const MOST_FORGOTTEN = 10_000;

interface Account {
  readonly size: number;
  /** Nodes that are leaving, moving or not Ready. One that is here already costs no more to remove. */
  readonly unavailable: Set<Member>;
  /** When each node of the last hour went. */
  readonly removals: EpochMs[];
  readonly limits: Map<BudgetReason, Limit>;
}

interface Limit {
  readonly closed?: Hold;
  readonly tightest?: { readonly rule: BudgetRule; readonly nodes: number };
}

/** Moves that have not begun to drain are not counted until the caller takes them. */
export function createAllowance(fleet: Fleet, history: History, now: EpochMs): Allowance {
  const accounts = new Map<Policy, Account>();

  function accountOf(policy: Policy): Account {
    const account = accounts.get(policy) ?? openAccount(policy, fleet.inPool(policy.name), history, now);
    accounts.set(policy, account);
    return account;
  }

  function objectionIn(policy: Policy, nodes: readonly Candidate[], reason: BudgetReason): Hold | undefined {
    const account = accountOf(policy);
    const limit = account.limits.get(reason) ?? limitOf(policy, reason, account.size, now);
    account.limits.set(reason, limit);
    if (limit.closed) return limit.closed;
    const wanted = account.unavailable.size + nodes.filter((node) => !account.unavailable.has(node)).length;
    if (limit.tightest && wanted > limit.tightest.nodes) return overBudget(policy, reason, limit.tightest, now);
    return overHourlyCap(policy, account.removals, nodes.length);
  }

  return {
    objection(nodes, reason) {
      const budgetReason = reason === 'Empty' || reason === 'Underutilized' ? reason : 'Drifted';
      for (const [policy, inPool] of groupBy(nodes, ({ policy }) => policy)) {
        const hold = objectionIn(policy, inPool, budgetReason);
        if (hold) return hold;
      }
      return undefined;
    },
    take(nodes) {
      for (const node of nodes) {
        const account = accountOf(node.policy);
        account.unavailable.add(node);
        account.removals.push(now);
      }
    },
  };
}

/** When any of the pool's windows next opens or closes. */
export const nextWindowEdge = ({ budgets, windows }: Policy, now: EpochMs): EpochMs | undefined =>
  earliest([...budgets, ...windows].map(({ window }) => window?.nextEdge(now)));

function openAccount(policy: Policy, members: readonly Member[], history: History, now: EpochMs): Account {
  const counted = members.filter((member) => isInitialized(member) && !isTrue(member.claim, 'InstanceTerminating'));
  const removals = history.rounds.flatMap(({ at, pools }) =>
    pools.filter((pool) => pool === policy.name).map(() => at),
  );
  // What a lost table held is unknown, so it is taken to have been the whole cap.
  const forgotten = Array.from({ length: Math.min(policy.maxPerHour ?? 0, MOST_FORGOTTEN) }, () => history.lostAt ?? 0);
  return {
    size: counted.length,
    unavailable: new Set(counted.filter((member) => isLeaving(member) || (member.node && !isReady(member.node)))),
    removals: [...removals, ...forgotten].filter((at) => at > now - HOUR_MS),
    limits: new Map(),
  };
}

function limitOf(policy: Policy, reason: BudgetReason, size: number, now: EpochMs): Limit {
  const allowed = policy.windows.filter(({ reasons }) => reasons.includes(reason)).map(({ window }) => window);
  if (allowed.length > 0 && !allowed.some((window) => window.isOpen(now))) {
    const times = allowed.map(({ text }) => text).join(' or ');
    const sentence = `NodePool ${policy.name} lets ${reason} nodes go only in ${times}.`;
    const until = earliest(allowed.map((window) => window.nextEdge(now)));
    return { closed: { code: 'OutsideWindow', reason: sentence, holder: poolNamed(policy.name), until } };
  }
  const active = policy.budgets
    .filter(({ reasons, window }) => reasons.includes(reason) && (window?.isOpen(now) ?? true))
    .map((rule) => ({ rule, nodes: countOf(rule.nodes, size) }));
  return { tightest: active.sort((a, b) => a.nodes - b.nodes)[0] };
}

const countOf = (nodes: string, size: number): number =>
  nodes.endsWith('%') ? Math.ceil((Number.parseInt(nodes, 10) * size) / 100) : Number(nodes);

function overBudget(
  { name }: Policy,
  reason: BudgetReason,
  { rule, nodes }: NonNullable<Limit['tightest']>,
  now: EpochMs,
): Hold {
  const budget = `${rule.field}: ${rule.nodes}${rule.window ? `, ${rule.window.text}` : ''}`;
  const state =
    nodes === 0 ? `lets no ${reason} node go` : `for ${reason} nodes is used up by nodes leaving or not Ready`;
  return {
    code: 'Budget',
    reason: `The budget of NodePool ${name} (${budget}) ${state}.`,
    holder: poolNamed(name),
    until: rule.window?.nextEdge(now),
    passing: nodes > 0,
  };
}

function overHourlyCap({ name, maxPerHour }: Policy, removals: readonly EpochMs[], wanted: number): Hold | undefined {
  if (maxPerHour === undefined || removals.length + wanted <= maxPerHour) return undefined;
  const oldest = earliest(removals);
  return {
    code: 'HourlyCap',
    reason: `NodePool ${name} has used its cap of ${maxPerHour} an hour (joiner.sh/max-disruptions-per-hour).`,
    holder: poolNamed(name),
    until: oldest === undefined ? undefined : oldest + HOUR_MS,
  };
}

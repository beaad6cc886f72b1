import { isTrue } from '../../../shared/model/conditions.ts';
import { memo } from '../../../shared/model/memo.ts';
import { isReady } from '../../../shared/model/node.ts';
import { minBy } from '../../../shared/model/ranking.ts';
import { removalOf } from '../../../shared/model/records/claims.ts';
import type { MoveReason } from '../../../shared/model/records/moves.ts';
import { type EpochMs, earliest, HOUR_MS } from '../../../shared/model/time.ts';
import { repairOf } from './health.ts';
import type { DisruptionHistory } from './history.ts';
import { type Candidate, type Inventory, isCandidate, isLeaving, type Member, namesOf, serves } from './inventory.ts';
import { type Hold, poolNamed } from './kept.ts';
import type { BudgetRule, Policy } from './policy.ts';
import type { BudgetReason } from './pool-annotations.ts';
import { BUDGET_REASONS } from './pool-annotations.ts';
import type { Recovery } from './recovery.ts';

/** How much more each pool lets go just now, by its budgets, windows and hourly cap. */
export interface DisruptionBudgets {
  /** Why these nodes may not go, on top of all that has been taken. */
  blockerOf(nodes: readonly Candidate[], reason: MoveReason): Hold | undefined;
  take(nodes: readonly Candidate[], reason: MoveReason): void;
}

const MOST_FORGOTTEN = 10_000;

/** For a reason that no budget covers just now. */
const DEFAULT_BUDGET: BudgetRule = { field: 'the default', nodes: '10%', reasons: BUDGET_REASONS };
/** Bounds the work for a schedule that ticks every minute. */
const MOST_EDGES = 64;

interface Account {
  readonly size: number;
  /** Nodes that are leaving, moving or not Ready, and those whose pods have yet to recover. Each counts once. */
  readonly unavailable: Set<string>;
  /** Repairs are counted apart, so that dead nodes and healthy ones never wait for each other. */
  readonly repairs: Set<string>;
  /** When each node of the last hour went. */
  readonly removals: EpochMs[];
  readonly limits: Map<BudgetReason, Limit>;
}

type Limit =
  { readonly closed: Hold } | { readonly closed?: undefined; readonly rule: BudgetRule; readonly nodes: number };

/** A node that must go for any other reason than its health goes as a drifted one. */
const budgetReasonOf = (reason: MoveReason): BudgetReason =>
  BUDGET_REASONS.find((each) => each === reason) ?? 'Drifted';

/** Moves that have not begun to drain are not counted until the caller takes them. */
export function createBudgets(
  inventory: Inventory,
  history: DisruptionHistory,
  now: EpochMs,
  recovering: readonly Recovery[] = [],
): DisruptionBudgets {
  const accounts = new Map<Policy, Account>();
  const accountOf = (policy: Policy): Account =>
    memo(accounts, policy, () => {
      const account = openAccount(policy, inventory.inPool(policy.name), history, now);
      for (const { departure, state } of recovering) {
        if (state === 'waiting' && departure.pool === policy.name)
          for (const node of departure.nodes) account.unavailable.add(node);
      }
      return account;
    });

  function blockerIn(policy: Policy, nodes: readonly Candidate[], reason: BudgetReason): Hold | undefined {
    const account = accountOf(policy);
    const limit = memo(account.limits, reason, () => limitOf(policy, reason, account.size, now));
    if (limit.closed) return limit.closed;
    // A budget that is meant to spread out disruption has no say over nodes that serve nothing.
    const isGeneral = limit.nodes > 0 && limit.rule.reasons === BUDGET_REASONS;
    if (reason === 'Unhealthy' && isGeneral && !nodes.some(serves)) return undefined;
    const taken = reason === 'Unhealthy' ? account.repairs : account.unavailable;
    const wanted = taken.size + nodes.filter(({ name }) => !taken.has(name)).length;
    if (wanted > limit.nodes) return overBudget(policy, reason, limit, now);
    return reason === 'Unhealthy' ? undefined : overHourlyCap(policy, account.removals, nodes.length);
  }

  return {
    blockerOf(nodes, reason) {
      for (const [policy, inPool] of Map.groupBy(nodes, ({ policy }) => policy)) {
        const hold = blockerIn(policy, inPool, budgetReasonOf(reason));
        if (hold) return hold;
      }
      return undefined;
    },
    take(nodes, reason) {
      for (const { policy, name } of nodes) {
        const account = accountOf(policy);
        account.unavailable.add(name);
        if (reason === 'Unhealthy') account.repairs.add(name);
        else account.removals.push(now);
      }
    },
  };
}

/** When any of the pool's windows next opens or closes. */
export const nextWindowEdge = ({ budgets, windows }: Policy, now: EpochMs): EpochMs | undefined =>
  earliest([...budgets, ...windows].map(({ window }) => window?.nextEdge(now)));

/** The fewest nodes that any of its budgets lets go at once, other than none. */
export function usualBudget({ budgets }: Policy, reason: BudgetReason, size: number): number {
  const rules = budgets.filter(({ reasons }) => reasons.includes(reason));
  const all = rules.some(({ window }) => !window) ? rules : [...rules, DEFAULT_BUDGET];
  return Math.min(size, ...all.map(({ nodes }) => countOf(nodes, size) || size));
}

/** The stretches of time, in order, in which a schedule lets no node go for this reason. */
export function closedSpans(
  policy: Policy,
  reason: BudgetReason,
  from: EpochMs,
  to: EpochMs,
): { from: EpochMs; to: EpochMs }[] {
  const spans: { from: EpochMs; to: EpochMs }[] = [];
  for (let [at, edges] = [from, 0]; at < to && edges < MOST_EDGES; edges++) {
    const next = nextWindowEdge(policy, at);
    if (next === undefined) break;
    const limit = limitOf(policy, reason, 1, at);
    if (limit.closed || (limit.nodes === 0 && limit.rule.window)) spans.push({ from: at, to: next });
    at = next;
  }
  return spans;
}

function openAccount(policy: Policy, members: readonly Member[], history: DisruptionHistory, now: EpochMs): Account {
  const counted = members.filter((member) => isCandidate(member) && !isTrue(member.claim, 'InstanceTerminating'));
  const removals = history.rounds.flatMap(({ at, pools }) =>
    pools.filter((pool) => pool === policy.name).map(() => at),
  );
  // What a lost table held is unknown, so it is taken to have been the whole cap.
  const forgotten = Array.from({ length: Math.min(policy.maxPerHour ?? 0, MOST_FORGOTTEN) }, () => history.lostAt ?? 0);
  // Once it is due for repair a node's pods have long been elsewhere, and it would only hold the budget for good.
  const isDown = (member: Member) => member.node && !isReady(member.node) && now < (repairOf(member)?.at ?? Infinity);
  return {
    size: counted.length,
    unavailable: new Set(namesOf(counted.filter((member) => isLeaving(member) || isDown(member)))),
    repairs: new Set(namesOf(counted.filter(({ claim }) => removalOf(claim)?.reason === 'Unhealthy'))),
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
  const active = policy.budgets.filter(
    ({ reasons, window }) => reasons.includes(reason) && (window?.isOpen(now) ?? true),
  );
  const rule = minBy(active, ({ nodes }) => countOf(nodes, size)) ?? DEFAULT_BUDGET;
  return { rule, nodes: countOf(rule.nodes, size) };
}

const countOf = (nodes: string, size: number): number =>
  nodes.endsWith('%') ? Math.ceil((Number.parseInt(nodes, 10) * size) / 100) : Number(nodes);

function overBudget(
  { name }: Policy,
  reason: BudgetReason,
  { rule, nodes }: { readonly rule: BudgetRule; readonly nodes: number },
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
  const reason = `NodePool ${name} has used its cap of ${maxPerHour} an hour (joiner.sh/max-disruptions-per-hour).`;
  const until = oldest === undefined ? undefined : oldest + HOUR_MS;
  return { code: 'HourlyCap', reason, holder: poolNamed(name), until };
}

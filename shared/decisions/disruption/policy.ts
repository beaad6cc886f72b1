import type { Budget, NodePool } from '../../model/api/node-pool.ts';
import type { Problem } from '../../model/input-error.ts';
import { DAY_MS, type EpochMs, parseDurationMs } from '../../model/time.ts';
import {
  ANNOTATIONS,
  annotationField,
  BUDGET_REASONS,
  type BudgetReason,
  type FieldProblem,
  misplacedAnnotations,
  misspeltAnnotations,
  readAnnotations,
} from './pool-annotations.ts';
import { readWindow, shareClosed, type Window } from './window.ts';

export interface BudgetRule {
  readonly field: string;
  /** A count, or a percentage with its sign. */
  readonly nodes: string;
  readonly reasons: readonly BudgetReason[];
  readonly window?: Window;
}

export interface AllowedWindow {
  readonly reasons: readonly BudgetReason[];
  readonly window: Window;
}

/** What a pool allows, from its `disruption` block and its annotations. */
export interface Policy {
  readonly pool: NodePool;
  readonly name: string;
  readonly isStatic: boolean;
  readonly consolidation: NodePool['spec']['disruption']['consolidationPolicy'];
  readonly consolidateAfterMs: number;
  /** The share of the replaced nodes' price that a replacement must save. */
  readonly minSaving: number;
  readonly budgets: readonly BudgetRule[];
  readonly windows: readonly AllowedWindow[];
  readonly maxPerHour?: number;
  readonly replacesBeforeExpiry: boolean;
  readonly surge: boolean;
  readonly daemonDrift: boolean;
  /** While there are any, the pool allows no voluntary disruption. */
  readonly errors: readonly Problem[];
}

const DEFAULT_MIN_SAVING = 0.05;
const FROZEN = 'This pool allows no voluntary disruption until it is fixed.';

export function readPolicy(pool: NodePool): Policy {
  const { consolidationPolicy, consolidateAfter, budgets } = pool.spec.disruption;
  const { values, invalid } = readAnnotations(pool.metadata.annotations);

  function windowAt(field: string, written: Pick<Budget, 'schedule' | 'duration'>): Window | undefined {
    const window = readWindow(written, values.timeZone ?? 'UTC');
    if ('text' in window) return window;
    invalid.push({ ...window, field: `${field}.${window.field}` });
    return undefined;
  }

  const rules = budgets.map((budget, index): BudgetRule => {
    const field = `spec.disruption.budgets[${index}]`;
    if (!/^((100|\d{1,2})%|\d+)$/.test(budget.nodes)) {
      const problem = `"${budget.nodes}" is neither a count nor a percentage.`;
      invalid.push({ field: `${field}.nodes`, problem, fix: 'Write "3" or "10%", for example.' });
    }
    const always = budget.schedule === undefined && budget.duration === undefined;
    const window = always ? undefined : windowAt(field, budget);
    return { field, nodes: budget.nodes, reasons: reasonsOf(budget), window };
  });
  const windows = (values.windows ?? []).flatMap((written, index) => {
    const window = windowAt(`${annotationField(ANNOTATIONS.windows.key)}[${index}]`, written);
    return window ? { reasons: reasonsOf(written), window } : [];
  });
  const consolidateAfterMs = parseDurationMs(consolidateAfter);
  if (consolidateAfterMs === undefined) {
    const problem = `"${consolidateAfter}" is not a duration.`;
    invalid.push({ field: 'spec.disruption.consolidateAfter', problem, fix: 'Write "30s", "10m" or "Never".' });
  }

  return {
    pool,
    name: pool.metadata.name,
    isStatic: pool.spec.replicas !== undefined,
    consolidation: consolidationPolicy,
    consolidateAfterMs: consolidateAfterMs ?? Number.POSITIVE_INFINITY,
    minSaving: values.minSaving ?? DEFAULT_MIN_SAVING,
    budgets: rules,
    windows,
    maxPerHour: values.maxPerHour,
    // A value that cannot be read was still a request for something gentler than the default.
    replacesBeforeExpiry: ANNOTATIONS.expiry.key in pool.metadata.annotations && values.expiry !== 'Immediate',
    surge: values.surge ?? false,
    daemonDrift: values.daemonDrift ?? false,
    errors: invalid.map((problem) => locate(pool, problem, FROZEN)),
  };
}

/** Settings that are valid, and probably not what their author meant. */
export function policyWarnings(policy: Policy, now: EpochMs): Problem[] {
  const { pool } = policy;
  return [
    ...misspeltAnnotations(pool.metadata.annotations),
    ...misplacedAnnotations(pool.spec.template.metadata?.annotations ?? {}),
    ...(policy.errors.length === 0 ? uncappedReasons(policy, now) : []),
  ].map((problem) => locate(pool, problem));
}

/** A budget only ever limits, so outside its schedule there is no cap at all. People write one as a permission. */
function uncappedReasons(policy: Policy, now: EpochMs): FieldProblem[] {
  const from = now - (now % DAY_MS);
  const byHours = new Map<number, BudgetReason[]>();
  for (const reason of reasonsInUse(policy)) {
    const covering = policy.budgets.filter(({ reasons }) => reasons.includes(reason));
    if (covering.some(({ window }) => !window)) continue;
    if (policy.windows.some(({ reasons }) => reasons.includes(reason))) continue;
    const windows = covering.flatMap(({ window }) => window ?? []);
    const hours = Math.round(240 * shareClosed(windows, from, from + 7 * DAY_MS)) / 10;
    if (hours > 0) byHours.set(hours, [...(byHours.get(hours) ?? []), reason]);
  }
  return [...byHours].map(([hours, reasons]) => ({
    field: 'spec.disruption.budgets',
    problem:
      `No budget covers ${reasons.join(' or ')} for ${hours} hours a day on average, ` +
      'and in those hours any number of nodes may go at once.',
    fix: `Add a budget with no schedule, or allow disruption only at set times with ${ANNOTATIONS.windows.key}.`,
  }));
}

function reasonsInUse({ isStatic, consolidateAfterMs, consolidation }: Policy): readonly BudgetReason[] {
  if (isStatic || !Number.isFinite(consolidateAfterMs)) return ['Drifted'];
  return consolidation === 'WhenEmpty' ? ['Empty', 'Drifted'] : BUDGET_REASONS;
}

const reasonsOf = ({ reasons }: Pick<Budget, 'reasons'>): readonly BudgetReason[] => reasons ?? BUDGET_REASONS;

const locate = (pool: NodePool, { field, problem, fix }: FieldProblem, effect?: string): Problem => ({
  where: `NodePool/${pool.metadata.name}: ${field}`,
  problem,
  effect,
  fix,
});

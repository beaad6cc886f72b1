import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import type { Budget, NodePool } from '../../../shared/model/api/node-pool.ts';
import { termsOf } from '../../../shared/model/capacity/terms.ts';
import type { Problem } from '../../../shared/model/input-error.ts';
import { parseDurationMs } from '../../../shared/model/time.ts';
import { readWindow, type Window } from '../../../shared/model/window.ts';
import { annotationField, type FieldProblem } from '../../../shared/model/yaml-annotation.ts';
import {
  ANNOTATIONS,
  BUDGET_REASONS,
  type BudgetReason,
  misplacedAnnotations,
  misspeltAnnotations,
  readAnnotations,
} from './pool-annotations.ts';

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
  /** It stands in for a pool that is gone, or that a claim never had. */
  readonly isMissing?: boolean;
  /** While there are any, the pool allows no voluntary disruption. */
  readonly errors: readonly Problem[];
}

const DEFAULT_MIN_SAVING = 0.05;
/** A repair waits for a window only if the window names it. */
const WINDOWED_REASONS = BUDGET_REASONS.filter((reason) => reason !== 'Unhealthy');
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
    return { field, nodes: budget.nodes, reasons: budget.reasons ?? BUDGET_REASONS, window };
  });
  const windows = (values.windows ?? []).flatMap((written, index) => {
    const window = windowAt(`${annotationField(ANNOTATIONS.windows.key)}[${index}]`, written);
    return window ? { reasons: written.reasons ?? WINDOWED_REASONS, window } : [];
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
    consolidateAfterMs: consolidateAfterMs ?? Infinity,
    minSaving: values.minSaving ?? DEFAULT_MIN_SAVING,
    budgets: rules,
    windows,
    maxPerHour: values.maxPerHour,
    replacesBeforeExpiry: values.expiry !== 'Immediate',
    surge: values.surge ?? false,
    daemonDrift: values.daemonDrift ?? false,
    errors: [...invalid, ...termsOf(pool).invalid].map((problem) => locate(pool, problem, FROZEN)),
  };
}

/** The defaults, for claims with no pool. They still expire and are repaired, and are never consolidated. */
export function policyWithoutPool(name: string, { metadata, spec }: NodeClaim): Policy {
  const pool: NodePool = {
    metadata: { ...metadata, name, uid: '', annotations: {} },
    spec: {
      template: { spec },
      disruption: { consolidationPolicy: 'WhenEmpty', consolidateAfter: 'Never', budgets: [] },
    },
    status: { nodes: 0, conditions: [] },
  };
  return { ...readPolicy(pool), isMissing: true };
}

/** Settings that are valid, and probably not what their author meant. */
export function policyWarnings({ pool }: Policy): Problem[] {
  return [
    ...misspeltAnnotations(pool.metadata.annotations),
    ...misplacedAnnotations(pool.spec.template.metadata?.annotations ?? {}),
  ].map((problem) => locate(pool, problem));
}

const locate = (pool: NodePool, { field, problem, fix }: FieldProblem, effect?: string): Problem => ({
  where: `NodePool/${pool.metadata.name}: ${field}`,
  problem,
  effect,
  fix,
});

import type { Report } from '../../../events/report.ts';
import type { Condition, ObjectMeta } from '../../../shared/model/api/metadata.ts';
import type { NodeClassRef } from '../../../shared/model/api/node-claim.ts';
import type { NodePool } from '../../../shared/model/api/node-pool.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { type ConditionChange, conditionOf } from '../../../shared/model/conditions.ts';
import { describeProblem } from '../../../shared/model/input-error.ts';
import { KIND, type Kind } from '../../../shared/model/kinds.ts';
import { LABEL } from '../../../shared/model/labels.ts';
import { classKey, type Market } from '../../../shared/model/market.ts';
import { idleOverlays, overlayFaults } from '../../../shared/model/overlays.ts';
import { type EpochMs, earliest } from '../../../shared/model/time.ts';
import { classNamed, isServed } from '../../../shared/providers/registry.ts';
import { adviceReports } from './advice.ts';
import { type ClassState, nodeClassCondition, usageOf } from './pool-status.ts';
import { statusChange, withReady } from './status-write.ts';

/** An object as the API server holds it now, with whatever else its status says. */
export interface LiveObject {
  readonly metadata: ObjectMeta;
  readonly status: { readonly conditions: readonly Condition[] };
}

/** What a provider last said of a class. */
export interface ClassResult {
  readonly status: Readonly<Record<string, unknown>>;
  /** With Ready. */
  readonly conditions: readonly ConditionChange[];
  readonly warnings: readonly string[];
  /** Why the latest try at a fresh one failed. */
  readonly failure?: string;
  /** Set when it is worth a pass of its own to ask again. */
  readonly retryAt?: EpochMs;
}

export interface ExaminedClass extends LiveObject {
  readonly ref: NodeClassRef;
  readonly kind: Kind;
  readonly verdict?: ClassResult;
}

export interface ResolutionInput {
  readonly view: ClusterView;
  readonly classes: readonly ExaminedClass[];
  /** Pools that failed their schema, but whose status can still say so. */
  readonly invalidPools: readonly LiveObject[];
  /** As published, before any overlay. */
  readonly offers: Market;
}

export interface Update {
  readonly kind: Kind;
  readonly metadata: ObjectMeta;
  readonly finalizers?: readonly string[];
  readonly status?: object;
  /** Before its finalizer goes, what was made for it must. */
  readonly releases?: boolean;
}

export interface Resolution {
  readonly updates: readonly Update[];
  readonly reports: readonly Report[];
  readonly lookAgainAt?: EpochMs;
}

type Outcome = { readonly update?: Update; readonly reports: readonly Report[] };

const finalizerOf = ({ kind }: Kind): string => classNamed(kind)?.finalizer ?? 'joiner.sh/termination';

const regarding = ({ kind }: Kind, { name, uid }: ObjectMeta) => [{ kind, name, uid }];
const readyOf = (conditions: readonly ConditionChange[] = []) => conditions.find(({ type }) => type === 'Ready');

function classReports({ kind, metadata, verdict }: ExaminedClass): Report[] {
  const about = { regarding: regarding(kind, metadata), facts: { kind: kind.kind, nodeClass: metadata.name } };
  const reports: Report[] = (verdict?.warnings ?? []).map((message) => ({
    ...about,
    reason: 'NodeClassWarning',
    message,
  }));
  const { status, reason: cause = '', message = '' } = readyOf(verdict?.conditions) ?? {};
  if (status === 'False')
    reports.push({ ...about, reason: 'NodeClassUnusable', message, facts: { ...about.facts, cause } });
  if (verdict?.failure) reports.push({ ...about, reason: 'NodeClassRefreshFailed', message: verdict.failure });
  return reports;
}

function ofDeletedClass({ ref, kind, metadata }: ExaminedClass, view: ClusterView): Outcome {
  if (!metadata.finalizers.includes(finalizerOf(kind))) return { reports: [] };
  // A claim that cannot be read may be one of this class's.
  const nodeClaims =
    view.claims.filter(({ spec }) => classKey(spec.nodeClassRef) === classKey(ref)).length +
    view.rejected.filter((each) => each.kind === KIND.nodeClaim.kind).length;
  if (nodeClaims === 0) {
    const finalizers = metadata.finalizers.filter((each) => each !== finalizerOf(kind));
    return { update: { kind, metadata, finalizers, releases: true }, reports: [] };
  }
  const report: Report = {
    reason: 'WaitingOnNodeClaimTermination',
    message: `${ref.kind} ${ref.name} stays until the claims that use it have gone. Delete its pools, or point them at another class.`,
    regarding: regarding(kind, metadata),
    facts: { kind: ref.kind, nodeClass: ref.name, nodeClaims },
  };
  return { reports: [report] };
}

function ofClass(nodeClass: ExaminedClass, view: ClusterView, now: EpochMs): Outcome {
  const { kind, metadata, verdict } = nodeClass;
  if (metadata.deletionTimestamp) return ofDeletedClass(nodeClass, view);
  const finalizers = metadata.finalizers.includes(finalizerOf(kind))
    ? undefined
    : [...metadata.finalizers, finalizerOf(kind)];
  const status = verdict && statusChange(nodeClass, verdict.status, verdict.conditions, now);
  return { update: { kind, metadata, finalizers, status }, reports: classReports(nodeClass) };
}

function poolReports(
  { metadata }: LiveObject,
  { status, reason: cause = '', message = '' }: ConditionChange,
): Report[] {
  const facts = { nodePool: metadata.name, cause };
  return status === 'False'
    ? [{ reason: 'NodePoolUnusable', message, regarding: regarding(KIND.nodePool, metadata), facts }]
    : [];
}

function ofPools({ view, classes }: ResolutionInput, now: EpochMs): Outcome[] {
  const claimsOf = Map.groupBy(view.claims, ({ metadata }) => metadata.labels[LABEL.nodePool]);
  const nodes = new Map(view.nodes.map((node) => [node.providerId, node]));
  const states = classes.map(
    (each): ClassState => ({
      ...each.ref,
      generation: each.metadata.generation,
      deleting: each.metadata.deletionTimestamp !== undefined,
      ready: readyOf(each.verdict?.conditions) ?? conditionOf(each, 'Ready'),
    }),
  );
  const outcomeOf = (pool: NodePool): Outcome => {
    const { kind, name } = pool.spec.template.spec.nodeClassRef;
    const classReady = nodeClassCondition(pool, states);
    const generation = states.find((each) => each.kind === kind && each.name === name)?.generation;
    const fields = {
      ...usageOf(pool, claimsOf.get(pool.metadata.name) ?? [], nodes),
      ...(generation && { nodeClassObservedGeneration: generation }),
    };
    const conditions = withReady([{ type: 'ValidationSucceeded', status: 'True' }, classReady]);
    const status = statusChange(pool, fields, conditions, now);
    // An unready class has a report of its own.
    const reports = generation === undefined ? poolReports(pool, classReady) : [];
    return { update: { kind: KIND.nodePool, metadata: pool.metadata, status }, reports };
  };
  return view.pools.filter(isServed).map(outcomeOf);
}

function ofInvalidPool(pool: LiveObject, view: ClusterView, now: EpochMs): Outcome {
  const rejected = view.rejected.find(({ kind, name }) => kind === KIND.nodePool.kind && name === pool.metadata.name);
  const message = rejected?.problems.slice(0, 3).map(describeProblem).join(' ');
  const invalid = {
    type: 'ValidationSucceeded',
    status: 'False',
    reason: 'NodePoolValidationFailed',
    message,
  } as const;
  const status = statusChange(pool, {}, withReady([invalid]), now);
  return { update: { kind: KIND.nodePool, metadata: pool.metadata, status }, reports: poolReports(pool, invalid) };
}

function ofOverlays({ view, offers }: ResolutionInput, now: EpochMs): Outcome[] {
  const faults = overlayFaults(offers, view);
  const idle = idleOverlays(offers, view);
  return view.overlays.map((overlay) => {
    const { metadata } = overlay;
    const fault = faults.get(metadata.name);
    const conditions = withReady([{ type: 'ValidationSucceeded', status: fault ? 'False' : 'True', ...fault }]);
    const unapplied = fault ?? idle.get(metadata.name);
    const report = unapplied && {
      reason: 'NodeOverlayIgnored' as const,
      message: `NodeOverlay ${metadata.name} is not applied. ${unapplied.message}`,
      regarding: regarding(KIND.nodeOverlay, metadata),
      facts: { nodeOverlay: metadata.name, cause: unapplied.reason },
    };
    const update = { kind: KIND.nodeOverlay, metadata, status: statusChange(overlay, {}, conditions, now) };
    return { update, reports: report ? [report] : [] };
  });
}

/** The statuses and finalizers that classes, pools and overlays should have, where they differ from what they do. */
export function decideResolution(input: ResolutionInput, { now }: { readonly now: EpochMs }): Resolution {
  const { view, classes, invalidPools } = input;
  const outcomes = [
    ...classes.map((each) => ofClass(each, view, now)),
    ...ofPools(input, now),
    ...invalidPools.map((pool) => ofInvalidPool(pool, view, now)),
    ...ofOverlays(input, now),
  ];
  const updates = outcomes.flatMap(({ update }) => (update?.status || update?.finalizers ? update : []));
  const lookAgainAt = earliest(classes.map(({ verdict }) => verdict?.retryAt));
  return { updates, reports: [...outcomes.flatMap(({ reports }) => reports), ...adviceReports(view)], lookAgainAt };
}

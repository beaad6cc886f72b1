import type { Regarding, Report } from '../../../events/report.ts';
import type { NodePool } from '../../../shared/model/api/node-pool.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { describeProblem, type Problem } from '../../../shared/model/input-error.ts';
import { DO_NOT_DISRUPT, DO_NOT_EVICT, LABEL, LEGACY_ANNOTATIONS } from '../../../shared/model/labels.ts';
import { isFinished } from '../../../shared/model/pod.ts';
import type { Requirement } from '../../../shared/model/requirements.ts';
import { NODE_GROUP_CAPACITY_TYPE } from '../../../shared/scheduling/snapshot/custom-labels.ts';
import { MAX_PRICE_PER_HOUR, maxPricePerHourOf } from '../../../shared/scheduling/snapshot/limits.ts';

/** Something that a user wrote which is valid, but will not do what they expect. */
export interface Advice extends Problem {
  readonly code: 'LegacyAnnotation' | 'NodeGroupLabel' | 'UnsupportedLabel' | 'UnreadablePriceCap';
  readonly regarding: Regarding;
}

function advise(code: Advice['code'], regarding: Regarding, field: string, text: Omit<Problem, 'where'>): Advice {
  const object = [regarding.kind, regarding.namespace, regarding.name].filter(Boolean).join('/');
  return { code, regarding, where: `${object}: ${field}`, ...text };
}

const legacy = (regarding: Regarding, field: string, key: string): Advice =>
  advise('LegacyAnnotation', regarding, `${field}["${key}"]`, {
    problem: "This annotation belongs to Karpenter's older APIs. Joiner obeys it, and Karpenter v1 does not.",
    fix: `Write ${DO_NOT_DISRUPT} in its place, as "joiner migrate" does.`,
  });

const legacyKeys = (annotations: Readonly<Record<string, string>> = {}): string[] =>
  DO_NOT_DISRUPT in annotations ? [] : LEGACY_ANNOTATIONS.filter((key) => key in annotations);

/** Karpenter's CRDs allow these, but Joiner puts them on no node. */
export const UNSUPPORTED_LABELS = ['karpenter.k8s.aws/nitro-sandbox', 'karpenter.k8s.aws/placement-group-partition'];

function adviceOnRequirement(requirement: Requirement, regarding: Regarding, field: string): Advice[] {
  const { key } = requirement;
  if (key === NODE_GROUP_CAPACITY_TYPE) {
    const problem = `${key} is a managed node group's label.`;
    const fix = `Require ${LABEL.capacityType} instead, with values on-demand and spot.`;
    return [advise('NodeGroupLabel', regarding, field, { problem, effect: 'Joiner keeps it true of each node.', fix })];
  }
  if (!UNSUPPORTED_LABELS.includes(key)) return [];
  const problem = `Joiner gives no node the label ${key}.`;
  return [advise('UnsupportedLabel', regarding, field, { problem, fix: 'Remove this requirement.' })];
}

function adviceOnPriceCap(pool: NodePool, regarding: Regarding): Advice[] {
  const cap = pool.metadata.annotations[MAX_PRICE_PER_HOUR];
  if (maxPricePerHourOf(pool) !== 0 || Number.parseFloat(cap ?? '') === 0) return [];
  return [
    advise('UnreadablePriceCap', regarding, `metadata.annotations["${MAX_PRICE_PER_HOUR}"]`, {
      problem: `"${cap}" is not a number.`,
      effect: 'The pool launches nothing until it is fixed.',
      fix: 'Write dollars an hour, such as "12.50".',
    }),
  ];
}

function adviceOnPool(pool: NodePool): Advice[] {
  const regarding = { kind: 'NodePool', name: pool.metadata.name, uid: pool.metadata.uid };
  const { metadata, spec } = pool.spec.template;
  return [
    ...legacyKeys(metadata?.annotations).map((key) => legacy(regarding, 'spec.template.metadata.annotations', key)),
    ...spec.requirements.flatMap((each, index) =>
      adviceOnRequirement(each, regarding, `spec.template.spec.requirements[${index}]`),
    ),
    ...adviceOnPriceCap(pool, regarding),
  ];
}

/** One pod speaks for all of its template, and a pool for the nodes that it annotates. */
export function adviceOn({ pools, nodes, pods }: ClusterView): Advice[] {
  const marked = pods.filter((pod) => pod.doNotEvict && pod.doNotDisrupt === undefined && !isFinished(pod));
  const fromPool = (name: string | undefined, key: string): boolean =>
    pools.some((pool) => pool.metadata.name === name && key in (pool.spec.template.metadata?.annotations ?? {}));
  return [
    ...pools.flatMap(adviceOnPool),
    ...nodes.flatMap(({ name, labels, annotations }) =>
      legacyKeys(annotations)
        .filter((key) => !fromPool(labels[LABEL.nodePool], key))
        .map((key) => legacy({ kind: 'Node', name }, 'metadata.annotations', key)),
    ),
    ...[...Map.groupBy(marked, ({ shape }) => shape.id).values()].flatMap(([pod]) =>
      pod
        ? legacy(
            { kind: 'Pod', namespace: pod.namespace, name: pod.name, uid: pod.uid },
            'metadata.annotations',
            DO_NOT_EVICT,
          )
        : [],
    ),
  ];
}

/** Each is said again every half hour, so a fleet's worth of one mistake is capped. */
const MOST_REPORTS = 50;

export const adviceReports = (view: ClusterView): Report[] =>
  adviceOn(view)
    .slice(0, MOST_REPORTS)
    .map(({ code, regarding, ...problem }): Report => {
      const said = { message: describeProblem(problem), regarding: [regarding] };
      return code === 'LegacyAnnotation'
        ? { ...said, reason: code, facts: {} }
        : { ...said, reason: 'NodePoolWarning', facts: { code } };
    });

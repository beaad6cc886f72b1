import { ApiError } from './api-error.ts';
import { valueAt } from './merge-patch.ts';
import type { LabelSelector, Node, NodeSelectorTerm, PodSpec, Stored, Taint, Toleration } from './objects.ts';

// The world judges Joiner, so it matches labels and taints with code of its own.

type Labels = Readonly<Record<string, string>> | undefined;

interface Expression {
  readonly key: string;
  readonly operator: string;
  readonly values?: readonly string[];
}

function holds({ key, operator, values = [] }: Expression, labels: Labels): boolean {
  const value = labels?.[key];
  if (value === undefined) return operator === 'NotIn' || operator === 'DoesNotExist';
  if (operator === 'In') return values.includes(value);
  if (operator === 'NotIn') return !values.includes(value);
  if (operator === 'Gt') return Number(value) > Number(values[0]);
  if (operator === 'Lt') return Number(value) < Number(values[0]);
  return operator === 'Exists';
}

function hasAll(wanted: Labels, labels: Labels): boolean {
  for (const key in wanted) if (labels?.[key] !== wanted[key]) return false;
  return true;
}

/** An absent selector selects nothing, and an empty one everything. */
export const selects = (selector: LabelSelector | undefined, labels: Labels): boolean =>
  selector !== undefined &&
  hasAll(selector.matchLabels, labels) &&
  (selector.matchExpressions?.every((expression) => holds(expression, labels)) ?? true);

export const termSelects = ({ matchExpressions = [], matchFields = [] }: NodeSelectorTerm, node: Node): boolean =>
  matchExpressions.length + matchFields.length > 0 &&
  matchExpressions.every((expression) => holds(expression, node.metadata.labels)) &&
  matchFields.every((expression) => holds(expression, { 'metadata.name': node.metadata.name }));

export function wantsNode(spec: PodSpec, node: Node): boolean {
  const terms = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  return hasAll(spec.nodeSelector, node.metadata.labels) && (terms?.some((term) => termSelects(term, node)) ?? true);
}

export const tolerationFor = ({ tolerations }: PodSpec, taint: Taint): Toleration | undefined =>
  tolerations?.find(({ key, operator, value = '', effect }) => {
    if ((effect && effect !== taint.effect) || (key && key !== taint.key)) return false;
    return operator === 'Exists' || value === (taint.value ?? '');
  });

export const toleratesNode = (spec: PodSpec, node: Node): boolean =>
  node.spec?.taints?.every((taint) => taint.effect === 'PreferNoSchedule' || tolerationFor(spec, taint)) ?? true;

const CLAUSE = /^(!?)\s*([\w./-]+)\s*(?:(==|!=|=)\s*([\w./-]*)|\s(in|notin)\s*\(([^)]*)\))?$/;

function parseClause(text: string): Expression {
  const [, not, key, sign, value = '', word, list = ''] = CLAUSE.exec(text.trim()) ?? [];
  if (key === undefined) throw new ApiError('BadRequest', `cannot read "${text}" as part of a selector`);
  if (sign) return { key, operator: sign === '!=' ? 'NotIn' : 'In', values: [value] };
  if (word) return { key, operator: word === 'in' ? 'In' : 'NotIn', values: list.split(',').map((v) => v.trim()) };
  return { key, operator: not ? 'DoesNotExist' : 'Exists' };
}

const parseClauses = (text: string | null): Expression[] => (text ? text.split(/,(?![^(]*\))/).map(parseClause) : []);

const SELECTABLE_FIELDS: Readonly<Record<string, RegExp>> = {
  Pod: /^(spec\.(nodeName|schedulerName|restartPolicy)|status\.(phase|nominatedNodeName))$/,
  Node: /^spec\.unschedulable$/,
  Event: /^(reason|type|source|involvedObject\.\w+)$/,
  Secret: /^type$/,
};

const pathOf = (field: string): string[] => (field === 'source' ? ['source', 'component'] : field.split('.'));

/** The test that a list or a watch asks for in its query. */
export function queryFilter(kind: string, query: URLSearchParams, namespace?: string): (object: Stored) => boolean {
  const labels = parseClauses(query.get('labelSelector'));
  const fields = parseClauses(query.get('fieldSelector'));
  for (const { key } of fields) {
    if (key === 'metadata.name' || key === 'metadata.namespace' || SELECTABLE_FIELDS[kind]?.test(key)) continue;
    throw new ApiError('BadRequest', `a ${kind} cannot be selected by ${key}`);
  }
  return (object) =>
    (namespace === undefined || object.metadata.namespace === namespace) &&
    labels.every((clause) => holds(clause, object.metadata.labels)) &&
    fields.every((clause) => holds(clause, { [clause.key]: String(valueAt(object, pathOf(clause.key)) ?? '') }));
}

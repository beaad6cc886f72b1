import { digest } from '../digest.ts';
import type { Labels } from '../labels.ts';
import type { HostPort, PodAffinityTerm, PodShape, Spread } from '../pod.ts';
import type { Requirement, Selector } from '../requirements.ts';
import type { Resources } from '../resources.ts';
import type { Toleration } from '../taints.ts';
import type { PodAffinitySpec, PodSpec, PodTermSpec, SpreadSpec } from './pod-spec.ts';
import { isSidecar } from './requests.ts';
import { fromLabelSelector, fromNodeTerm, selectorOfLabels } from './selectors.ts';

export type ShapeFields = Omit<PodShape, 'id'>;
export type Intern = (fields: ShapeFields) => PodShape;

export const identify: Intern = (fields) => ({ id: digest(fields), ...fields });

/** Gives equal shapes as one object, and forgets those that nothing holds, so that a long watch does not grow. */
export function createInterner(): Intern {
  const byText = new Map<string, WeakRef<PodShape>>();
  const byId = new Map<string, WeakRef<PodShape>>();
  const forget = new FinalizationRegistry<readonly [string, string]>(([text, id]) => {
    if (!byText.get(text)?.deref()) byText.delete(text);
    if (!byId.get(id)?.deref()) byId.delete(id);
  });
  return (fields) => {
    // Plain JSON is several times cheaper than the digest, and differs only if keys were written in another order.
    const text = JSON.stringify(fields);
    const seen = byText.get(text)?.deref();
    if (seen) return seen;
    const made = identify(fields);
    const shape = byId.get(made.id)?.deref() ?? made;
    const held = new WeakRef(shape);
    byText.set(text, held);
    byId.set(shape.id, held);
    forget.register(shape, [text, shape.id]);
    return shape;
  };
}

const BUILT_IN_PRIORITIES = new Map([
  ['system-node-critical', 2_000_001_000],
  ['system-cluster-critical', 2_000_000_000],
]);

interface Identity {
  readonly namespace: string;
  readonly labels: Labels;
}

export function shapeFields(spec: PodSpec, pod: Identity, requests: Resources): ShapeFields {
  const { nodeAffinity, podAffinity, podAntiAffinity } = spec.affinity ?? {};
  const required = nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  const preferred = nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution ?? [];
  return {
    namespace: pod.namespace,
    labels: pod.labels,
    requests,
    nodeSelector: selectorOfLabels(spec.nodeSelector),
    ...(required && { nodeTerms: required.nodeSelectorTerms.map(fromNodeTerm) }),
    preferredNodeTerms: preferred.map(({ weight, preference }) => ({ weight, selector: fromNodeTerm(preference) })),
    tolerations: tolerationsOf(spec),
    spreads: (spec.topologySpreadConstraints ?? []).map((each) => spreadOf(each, pod)),
    affinity: termsOf(podAffinity, pod),
    antiAffinity: termsOf(podAntiAffinity, pod),
    hostPorts: hostPortsOf(spec),
    priority: spec.priority ?? BUILT_IN_PRIORITIES.get(spec.priorityClassName ?? '') ?? 0,
    ...(spec.priorityClassName && { priorityClassName: spec.priorityClassName }),
    unsupported: spec.resourceClaims?.length ? ['spec.resourceClaims'] : [],
  };
}

const tolerationsOf = ({ tolerations = [] }: PodSpec): Toleration[] =>
  tolerations.map(({ key, operator, value, effect }) => ({
    ...(key && { key }),
    operator: operator || 'Equal',
    ...(value && { value }),
    ...(effect && { effect }),
  }));

function hostPortsOf({ containers, initContainers = [], hostNetwork }: PodSpec): HostPort[] {
  return [...initContainers.filter(isSidecar), ...containers]
    .flatMap(({ ports = [] }) => ports)
    .map(({ hostIP, hostPort, containerPort, protocol }) => ({
      ip: hostIP || '0.0.0.0',
      port: hostPort || (hostNetwork && containerPort) || 0,
      protocol: protocol || 'TCP',
    }))
    .filter(({ port }) => port > 0);
}

/** A newer API server folds these keys into the selector itself, so those that are there are not added again. */
function selectorWithKeys(term: Omit<PodTermSpec, 'topologyKey'>, labels: Labels): { selector?: Selector } {
  if (!term.labelSelector) return {};
  const selector = [...fromLabelSelector(term.labelSelector)];
  const add = (key: string, operator: Requirement['operator']): void => {
    const value = labels[key];
    const present = selector.some(
      (each) => each.key === key && each.operator === operator && `${each.values}` === value,
    );
    if (value !== undefined && !present) selector.push({ key, operator, values: [value] });
  };
  for (const key of term.matchLabelKeys ?? []) add(key, 'In');
  for (const key of term.mismatchLabelKeys ?? []) add(key, 'NotIn');
  return { selector };
}

const spreadOf = (spread: SpreadSpec, { labels }: Identity): Spread => ({
  ...selectorWithKeys(spread, labels),
  topologyKey: spread.topologyKey,
  maxSkew: spread.maxSkew,
  minDomains: spread.minDomains ?? 1,
  required: spread.whenUnsatisfiable === 'DoNotSchedule',
  honoursNodeAffinity: spread.nodeAffinityPolicy !== 'Ignore',
  honoursNodeTaints: spread.nodeTaintsPolicy === 'Honor',
});

function termOf(term: PodTermSpec, { namespace, labels }: Identity): PodAffinityTerm {
  const { namespaces = [], namespaceSelector, topologyKey } = term;
  return {
    ...selectorWithKeys(term, labels),
    namespaces: namespaces.length > 0 || namespaceSelector ? namespaces : [namespace],
    ...(namespaceSelector && { namespaceSelector: fromLabelSelector(namespaceSelector) }),
    topologyKey,
  };
}

const termsOf = (affinity: PodAffinitySpec | undefined, pod: Identity): PodAffinityTerm[] => [
  ...(affinity?.requiredDuringSchedulingIgnoredDuringExecution ?? []).map((term) => termOf(term, pod)),
  ...(affinity?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map(({ weight, podAffinityTerm }) => ({
    ...termOf(podAffinityTerm, pod),
    weight,
  })),
];

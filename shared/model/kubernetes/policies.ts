import { z } from 'zod';
import type { LimitRange, Namespace, PodDisruptionBudget, Quota } from '../cluster-view.ts';
import type { KubeObject } from '../kinds.ts';
import { parseQuantity, toResources } from '../resources.ts';
import { compact, metadata } from './metadata.ts';
import { parseObject } from './parse.ts';
import { amounts } from './pod-spec.ts';
import { fromLabelSelector, labelSelector } from './selectors.ts';

const countOrPercent = z
  .union([z.int().min(0), z.string().regex(/^\d+%$/, 'Write a bare number, or a share such as "25%".')])
  .optional();

export const podDisruptionBudget = z.object({
  metadata,
  spec: z
    .object({
      selector: labelSelector.optional(),
      minAvailable: countOrPercent,
      maxUnavailable: countOrPercent,
      unhealthyPodEvictionPolicy: z.string().optional(),
    })
    .prefault({}),
  status: z
    .object({
      disruptionsAllowed: z.int().default(0),
      observedGeneration: z.int().optional(),
      expectedPods: z.int().default(0),
      currentHealthy: z.int().default(0),
      desiredHealthy: z.int().default(0),
      conditions: z.array(z.object({ reason: z.string().optional() })).default([]),
    })
    .prefault({}),
});

/** A PDB's count or percentage as a number of pods. Kubernetes rounds up. */
export const scaledTo = (expectedPods: number, amount: number | string): number =>
  typeof amount === 'number' ? amount : Math.ceil((Number.parseInt(amount, 10) * expectedPods) / 100);

export function readPodDisruptionBudget(object: KubeObject): PodDisruptionBudget {
  const { metadata: meta, spec, status } = parseObject(podDisruptionBudget, object);
  const { minAvailable, maxUnavailable } = spec;
  const { expectedPods, currentHealthy, desiredHealthy } = status;
  const needsAll = expectedPods > 0 && scaledTo(expectedPods, minAvailable ?? 0) >= expectedPods;
  // Kubernetes cannot count the pods of an owner with no scale, such as a Job, and then allows nothing.
  const isUncounted = status.conditions.some(({ reason }) => reason === 'SyncFailed');
  return compact({
    namespace: meta.namespace,
    name: meta.name,
    selector: spec.selector && fromLabelSelector(spec.selector),
    disruptionsAllowed: (status.observedGeneration ?? 1) < meta.generation ? 0 : status.disruptionsAllowed,
    neverAllows: maxUnavailable === 0 || maxUnavailable === '0%' || minAvailable === '100%' || needsAll || isUncounted,
    alwaysAllowsUnready: spec.unhealthyPodEvictionPolicy === 'AlwaysAllow',
    isMet: (desiredHealthy > 0 && currentHealthy >= desiredHealthy) || undefined,
  });
}

const limit = z.object({ type: z.string(), defaultRequest: amounts, default: amounts, max: amounts, min: amounts });
export const limitRange = z.object({ metadata, spec: z.object({ limits: z.array(limit).default([]) }).prefault({}) });

export function readLimitRange(object: KubeObject): LimitRange {
  const { metadata: meta, spec } = parseObject(limitRange, object);
  // The API server fills a missing default request from the default limit, then the maximum, then the minimum.
  const defaults = spec.limits
    .filter(({ type }) => type === 'Container')
    .map((each) => toResources({ ...each.min, ...each.max, ...each.default, ...each.defaultRequest }));
  return { namespace: meta.namespace, name: meta.name, defaultRequests: Object.assign({}, ...defaults) };
}

export const quota = z.object({
  metadata,
  spec: z.object({ hard: amounts }).prefault({}),
  status: z.object({ used: amounts }).prefault({}),
});

export function readQuota(object: KubeObject): Quota {
  const { metadata: meta, spec, status } = parseObject(quota, object);
  const room: Record<string, number> = {};
  for (const [key, hard] of Object.entries(spec.hard ?? {})) {
    const name = key.replace(/^requests\.|^count\/(?=pods$)/, '');
    const amount = (value: string | number = 0): number => parseQuantity(name.replace(/^limits\./, ''), value) ?? 0;
    room[name] = Math.min(room[name] ?? Infinity, amount(hard) - amount(status.used?.[key]));
  }
  return { namespace: meta.namespace, name: meta.name, room };
}

export const namespace = z.object({ metadata });

export function readNamespace(object: KubeObject): Namespace {
  const { name, labels } = parseObject(namespace, object).metadata;
  return { name, labels: { ...labels, 'kubernetes.io/metadata.name': name } };
}

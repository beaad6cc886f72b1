import type { KubeObject } from '../../shared/model/kinds.ts';
import { LAST_APPLIED } from '../../shared/view/karpenter.ts';

export type Fields = Record<string, unknown>;

/** What a converter is given beside its object. */
export interface Context {
  /** For classes that relied on the old controller's default instance profile. */
  readonly role?: string;
  /** Says that `field` of the object in hand means something else in v1. */
  changed(field: string, sentence: string): void;
  /** Says that the object cannot be converted. */
  refuse(field: string, problem: string, fix: string): never;
}

export interface NewClass {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: KubeObject['metadata'];
  readonly spec: Fields;
}

/** A pool whose class is not settled yet, since pools that share one may need it split. */
export interface NewPool {
  readonly metadata: KubeObject['metadata'];
  readonly className: string;
  /** A Provisioner's inline `provider`. */
  readonly ownClass?: NewClass;
  readonly kubelet?: Fields;
  readonly templateMetadata?: Fields;
  readonly templateSpec: Fields;
  /** The rest of its spec. */
  readonly spec: Fields;
}

/** Without what the API server or the old controller wrote. */
export function authoredMetadata({ metadata }: KubeObject): KubeObject['metadata'] {
  const annotations = Object.entries(Object(metadata.annotations)).filter(
    ([key]) => key !== LAST_APPLIED && !/^karpenter\.(sh|k8s\.aws)\/.*-hash(-version)?$/.test(key),
  );
  return {
    name: metadata.name,
    labels: metadata.labels,
    annotations: annotations.length > 0 ? Object.fromEntries(annotations) : undefined,
  };
}

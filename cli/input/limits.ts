import { GIB, MIB } from '../../shared/model/resources.ts';

/** Each is well above what the largest cluster that Kubernetes supports, of 150,000 pods, can need. */
export const LIMITS = {
  inputBytes: 2 * GIB - 1,
  /** One document, or one item of a list. An API server takes 3 MB at most. */
  objectBytes: 64 * MIB,
  depth: 100,
  /** In one object, with its aliases written out. */
  objectValues: 1_000_000,
  inputValues: 500_000_000,
  pods: 500_000,
  /** Of one Prometheus. */
  shards: 1000,
} as const;

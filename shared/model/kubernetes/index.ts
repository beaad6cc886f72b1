export { readClaim, readPool } from './karpenter.ts';
export { readNode } from './node.ts';
export { describeObject, InvalidObject, parseObject } from './parse.ts';
export { readPod } from './pod.ts';
export { readPodDisruptionBudget } from './policies.ts';
export {
  createReader,
  OPTIONAL_KINDS,
  objectKey,
  VIEWED_KINDS,
  type ViewEntry,
  viewOf,
  viewOfEntries,
} from './view.ts';
export { admittedShape, withWorkloadPods } from './workload-pods.ts';

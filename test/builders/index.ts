export * from './cluster.ts';
export * from './karpenter.ts';
export { conditions, timestamp } from './metadata.ts';
export * from './workloads.ts';

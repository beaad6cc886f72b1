// One line for each provider.
export { clusterApi } from './cluster-api/definition.ts';
export { ec2 } from './ec2/definition.ts';

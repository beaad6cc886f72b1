import type { DeploymentInput } from '../shared/deployment/schema.ts';

/** The keys of `joiner.yaml`. Values other than names, accounts and regions may be CDK tokens. */
export type JoinerProps = DeploymentInput;
export type ClusterProps = JoinerProps['clusters'][number];

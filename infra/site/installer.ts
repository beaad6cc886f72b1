import { CustomResource, Stack } from 'aws-cdk-lib';
import { CfnAccessEntry } from 'aws-cdk-lib/aws-eks';
import { Construct } from 'constructs';
import type { Installation } from '../../events/installation.ts';
import { manifestOptionsOf } from '../../shared/config/cluster-configs.ts';
import { clusterManifests } from '../../shared/config/manifests/cluster-manifests.ts';
import { type Cluster, clusterNameOf, type Deployment, isEks } from '../../shared/deployment/schema.ts';
import { digest } from '../../shared/model/digest.ts';
import { BundledFunction } from '../bundled-function.ts';
import type { FunctionNetwork } from '../network.ts';

export interface InstallerProps {
  readonly deployment: Deployment;
  readonly cluster: Cluster;
  readonly network?: FunctionNetwork;
}

const TIMEOUT_SECONDS = 300;

export const eksClusterArn = (scope: Construct, cluster: Cluster): string =>
  Stack.of(scope).formatArn({ service: 'eks', resource: 'cluster', resourceName: clusterNameOf(cluster) });

/** Installs the CRDs and RBAC at deploy time. It alone is an administrator of the cluster, and no loop can use its role. */
export class Installer extends Construct {
  /** On EKS, fails with the fix when the cluster cannot take access entries or cannot be reached. */
  readonly preflight?: Construct;

  constructor(scope: Construct, id: string, { deployment, cluster, network }: InstallerProps) {
    super(scope, id);
    const installer = new BundledFunction(this, 'Function', {
      bundle: 'install',
      timeoutSeconds: TIMEOUT_SECONDS,
      memoryMb: 512,
      logRetentionDays: deployment.logRetentionDays,
      network,
    });
    const addStep = (name: string, installation: Installation) =>
      new CustomResource(this, name, {
        resourceType: `Custom::Joiner${name}`,
        serviceToken: installer.function.functionArn,
        // As one string, because CloudFormation turns every other value into text.
        properties: { Installation: Stack.of(this).toJsonString(installation) },
      });

    const clusterName = clusterNameOf(cluster);
    const secret = [cluster.install, cluster.kubeconfig].find((each) => typeof each === 'object' && 'secretId' in each);
    const connection = secret ?? { eks: clusterName };
    if ('secretId' in connection) installer.allowSecret(connection.secretId);
    const options = manifestOptionsOf(cluster);
    // A release that changes a manifest changes this digest, and so runs the step again.
    const revision = digest(clusterManifests(options));
    const manifests = addStep('Manifests', { version: 1, step: 'manifests', connection, options, revision });
    const groupId = cluster.privateEndpoint?.securityGroupId;
    if (network && groupId) manifests.node.addDependency(network.allowInto(groupId));

    if (!isEks(cluster)) return;
    installer.allow(['eks:DescribeCluster'], [eksClusterArn(this, cluster)]);
    this.preflight = addStep('Preflight', { version: 1, step: 'preflight', clusterName, inVpc: network !== undefined });
    const policyArn = `arn:${Stack.of(this).partition}:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy`;
    const access = new CfnAccessEntry(this, 'Access', {
      clusterName,
      principalArn: installer.role.roleArn,
      accessPolicies: [{ policyArn, accessScope: { type: 'cluster' } }],
    });
    access.node.addDependency(this.preflight);
    manifests.node.addDependency(access);
  }
}

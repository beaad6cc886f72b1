import { JOINER_GROUP } from '../../shared/deployment/manifest.ts';
import type { DeploymentInput } from '../../shared/deployment/schema.ts';
import { createKube } from '../../shared/kube/client.ts';
import { connect } from '../../shared/kube/connect.ts';
import type { Kube, KubeTransport } from '../../shared/kube/kube.ts';
import type { KubeObject } from '../../shared/model/kinds.ts';
import { systemClock } from '../../shared/platform/clock.ts';
import { type Aws, NODE_ROLE } from '../aws/aws.ts';
import type { Ec2 } from '../aws/ec2/ec2.ts';
import { verifyEksToken } from '../aws/eks-token.ts';
import { sessionArn } from '../aws/iam.ts';
import { type NodeBehaviour, type Nodes, startNodes } from '../nodes/ec2-nodes.ts';
import { createTimers } from '../timers.ts';
import { type ControlPlane, type ControlPlaneOptions, SERVICE_CIDR, startControlPlane } from './control-plane.ts';
import { asList, mustRun } from './kubectl.ts';
import type { Authenticate } from './token-review.ts';
import { provisionVolumes } from './volume-provisioner.ts';

type ClusterEntry = DeploymentInput['clusters'][number];

/** An entry of `joiner.yaml`. */
export interface ClusterOptions extends ClusterEntry, Pick<ControlPlaneOptions, 'throttledScheduler'> {
  /** Not EKS: the sandbox stores kubeconfigs as secrets, and fills in `kubeconfig`, `install` and `join`. */
  readonly selfManaged?: boolean;
}

/** A real control plane, whose nodes are the stand-in's instances. */
export interface Cluster {
  readonly name: string;
  /** As it is deployed. */
  readonly entry: ClusterEntry;
  readonly controlPlane: ControlPlane;
  /** As the administrator. */
  readonly kube: Kube;
  readonly transport: KubeTransport;
  /** In its own account and region. */
  readonly ec2: Ec2;
  readonly nodes: Nodes;
  /** Objects or YAML. Throws what kubectl says if it fails. */
  apply(manifests: readonly KubeObject[] | string): Promise<void>;
  /** Gives standard output, or throws standard error. */
  kubectl(...args: string[]): Promise<string>;
  stop(): Promise<void>;
}

const KUBERNETES_VERSION = '1.34';

/** The entry as far as it is known before the control plane is up. */
export const entryOf = ({ selfManaged: _, throttledScheduler: __, ...entry }: ClusterOptions): ClusterEntry => ({
  nodeRoles: entry.clusterApi ? undefined : [NODE_ROLE],
  ...entry,
});

export async function startCluster(aws: Aws, options: ClusterOptions, behaviour?: NodeBehaviour): Promise<Cluster> {
  const { name, clusterName = name, account = aws.accountId, region = aws.region, accounts = {} } = options;
  const { ec2, eks } = aws.at(String(account), region);
  const authenticate: Authenticate = (token) => {
    const caller = verifyEksToken(token, clusterName, aws.sts, Date.now());
    const role = caller?.role && aws.at(caller.accountId).iam.roles.get(caller.role.name);
    const groups = role && eks.accessEntries.get(`${clusterName}/${role.arn}`);
    return caller && groups ? { username: sessionArn(caller), groups } : undefined;
  };
  const controlPlane = await startControlPlane({ authenticate, throttledScheduler: options.throttledScheduler });
  const endpoint = controlPlane.url;
  const access = {
    endpoint,
    caBundle: Buffer.from(controlPlane.caBundle).toString('base64'),
    serviceCidr: SERVICE_CIDR,
  };

  let entry = entryOf(options);
  if (options.selfManaged) {
    const [own, admin] = [`${name}-joiner`, `${name}-admin`];
    aws.secrets.secrets.set(own, controlPlane.kubeconfigFor({ username: 'joiner', groups: [JOINER_GROUP] }));
    aws.secrets.secrets.set(admin, controlPlane.kubeconfig);
    const join = entry.clusterApi ? undefined : { ...access, kubernetesVersion: KUBERNETES_VERSION };
    entry = { kubeconfig: { secretId: own }, install: { secretId: admin }, join, ...entry };
  } else {
    eks.clusters.set(clusterName, { ...access, version: KUBERNETES_VERSION });
    eks.accessEntries.set(`${clusterName}/arn:aws:iam::${account}:role/${NODE_ROLE}`, ['system:nodes']);
  }

  const transport = connect({ text: controlPlane.kubeconfig });
  const nodes = startNodes({
    ...behaviour,
    transport,
    clock: systemClock,
    ec2: [ec2, ...Object.values(accounts).map((other) => aws.at(String(other.account), region).ec2)],
    cluster: { name: clusterName, endpoint },
  });
  const timers = createTimers(systemClock);
  provisionVolumes(transport, timers);
  return {
    name,
    entry,
    controlPlane,
    transport,
    kube: createKube(transport),
    ec2,
    nodes,
    kubectl: (...args) => mustRun(controlPlane, args),
    stop() {
      timers.stop();
      nodes.stop();
      return controlPlane.stop();
    },
    async apply(manifests) {
      const text = typeof manifests === 'string' ? manifests : asList(manifests);
      await mustRun(controlPlane, ['apply', '--server-side', '--force-conflicts', '--validate=warn', '-f', '-'], text);
    },
  };
}

import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import type { Region } from '../../../sandbox/aws/region.ts';
import { deployment } from '../../builders/index.ts';

export const objectsIn = (text: string) => parseAllDocuments(text).flatMap((document) => document.toJS() ?? []);

/** One of examples/ec2, for a cluster of this name. */
export const example = (name: string, cluster = 'prod.example.com') =>
  objectsIn(readFileSync(`examples/ec2/${name}.yaml`, 'utf8').replaceAll('prod.example.com', cluster));

export const UBUNTU = '099720109477';
export const PAYMENTS = '222222222222';

/** Pods for the pool of other-account.yaml, one to a node. */
export const paymentsApp = (replicas: number, options = {}) =>
  deployment('payments', {
    replicas,
    onePer: 'kubernetes.io/hostname',
    tolerations: [{ key: 'joiner.sh/account', value: 'payments' }],
    nodeSelector: { 'joiner.sh/account': 'payments' },
    ...options,
  });

/** The lines of kOps's node script that say which cluster and group a node is in. */
export const nodeScript = (cluster: string) =>
  `#!/bin/bash\nNODEUP_URL_AMD64=https://kops.invalid/nodeup\ncat > conf/kube_env.yaml << '__EOF'\nClusterName: ${cluster}\nInstanceGroupName: nodes\n__EOF\n`;

/** What `kops update cluster` leaves in an account. Calling `update` again makes a new version of the template. */
export function kops({ ec2, iam, ssm }: Region, cluster: string) {
  const name = `nodes.${cluster}`;
  const { ImageId } = ec2.addImage({ name: 'ubuntu-noble', ownerId: UBUNTU });
  const { GroupId } = ec2.addSecurityGroup({ name, tags: { KubernetesCluster: cluster, Name: name } });
  ssm.parameters.set('/aws/service/canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id', ImageId);
  iam.putProfile(name, 'node-role');
  for (const zone of ec2.zones)
    ec2.addSubnet({
      zone: zone.name,
      tags: { KubernetesCluster: cluster, SubnetType: 'Private', Name: `${zone.name}.${cluster}` },
    });

  function update({ diskGib = 128, tags: more = {}, data: changes = {} } = {}) {
    const tags = {
      Name: name,
      KubernetesCluster: cluster,
      [`kubernetes.io/cluster/${cluster}`]: 'owned',
      'kops.k8s.io/instancegroup': 'nodes',
      'k8s.io/role/node': '1',
      'k8s.io/cluster-autoscaler/node-template/label/tier': 'web',
      ...more,
    };
    const Tags = Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
    const data = {
      ImageId,
      IamInstanceProfile: { Name: name },
      NetworkInterfaces: [{ DeviceIndex: 0, Groups: [GroupId] }],
      BlockDeviceMappings: [{ DeviceName: '/dev/xvda', Ebs: { VolumeSize: diskGib } }],
      UserData: btoa(nodeScript(cluster)),
      TagSpecifications: [{ ResourceType: 'instance', Tags }],
      ...changes,
    };
    return ec2.putLaunchTemplate({ name, tags, data });
  }
  return { update };
}

import { type MetaOptions, namespaced, object } from './metadata.ts';

const EBS = 'ebs.csi.aws.com';
const ZONE = 'topology.kubernetes.io/zone';

export const namespace = (name: string, labels?: Record<string, string>) =>
  object('v1', 'Namespace', name, { labels }, {});

export const limitRange = (name: string, defaultRequest: Record<string, string>, options: MetaOptions = {}) =>
  namespaced('v1', 'LimitRange', name, options, { spec: { limits: [{ type: 'Container', defaultRequest }] } });

export function storageClass(
  name: string,
  options: { zones?: string[]; immediate?: boolean; isDefault?: boolean } = {},
) {
  const annotations = options.isDefault ? { 'storageclass.kubernetes.io/is-default-class': 'true' } : undefined;
  return object(
    'storage.k8s.io/v1',
    'StorageClass',
    name,
    { annotations },
    {
      provisioner: EBS,
      volumeBindingMode: options.immediate ? 'Immediate' : 'WaitForFirstConsumer',
      allowedTopologies: options.zones && [{ matchLabelExpressions: [{ key: ZONE, values: options.zones }] }],
    },
  );
}

interface VolumeClaimOptions extends MetaOptions {
  storageClassName?: string;
  volumeName?: string;
  accessModes?: string[];
}

export function volumeClaim(name: string, options: VolumeClaimOptions = {}) {
  const { storageClassName, volumeName, accessModes = ['ReadWriteOnce'] } = options;
  return namespaced('v1', 'PersistentVolumeClaim', name, options, {
    spec: { storageClassName, volumeName, accessModes, resources: { requests: { storage: '1Gi' } } },
    status: { phase: volumeName ? 'Bound' : 'Pending' },
  });
}

export function volume(name: string, { zone, driver = EBS }: { zone?: string; driver?: string } = {}) {
  const nodeSelectorTerms = [{ matchExpressions: [{ key: ZONE, operator: 'In', values: [zone] }] }];
  return object(
    'v1',
    'PersistentVolume',
    name,
    {},
    {
      spec: {
        capacity: { storage: '1Gi' },
        accessModes: ['ReadWriteOnce'],
        csi: { driver, volumeHandle: name },
        nodeAffinity: zone && { required: { nodeSelectorTerms } },
      },
    },
  );
}

export const csiNode = (name: string, count: number, driver = EBS) =>
  object(
    'storage.k8s.io/v1',
    'CSINode',
    name,
    {},
    { spec: { drivers: [{ name: driver, nodeID: name, allocatable: { count } }] } },
  );

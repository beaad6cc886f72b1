import type { LabelDomain } from '../../../model/api/label-rules.ts';

const INSTANCE_FACTS = [
  ...['count', 'manufacturer', 'name'].map((fact) => `accelerator-${fact}`),
  ...['capability-flex', 'category', 'cpu', 'cpu-manufacturer', 'cpu-sustained-clock-speed-mhz', 'ebs-bandwidth'],
  ...['encryption-in-transit-supported', 'family', 'generation'],
  ...['count', 'manufacturer', 'memory', 'name'].map((fact) => `gpu-${fact}`),
  ...['hypervisor', 'local-nvme', 'memory', 'network-bandwidth', 'size'],
];

const inAwsDomain = (names: readonly string[]): string[] => names.map((name) => `karpenter.k8s.aws/${name}`);

/** The labels that an instance type and its class decide. */
const AWS_TYPE_LABELS = inAwsDomain([
  'ec2nodeclass',
  'nitro-sandbox',
  ...INSTANCE_FACTS.map((fact) => `instance-${fact}`),
]);

export const AWS_LABELS = [
  ...AWS_TYPE_LABELS,
  ...inAwsDomain([
    'capacity-reservation-id',
    'capacity-reservation-interruptible',
    'capacity-reservation-type',
    'instance-tenancy',
    'placement-group-id',
    'placement-group-partition',
  ]),
];

export const AWS_DOMAIN: LabelDomain = { name: 'karpenter.k8s.aws', keys: AWS_LABELS, typeKeys: AWS_TYPE_LABELS };

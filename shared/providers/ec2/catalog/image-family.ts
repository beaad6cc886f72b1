import { LABEL, type Labels } from '../../../model/labels.ts';
import type { Selector } from '../../../model/requirements.ts';
import type { AmiFamily } from '../api/ec2-node-class.ts';
import { ALIAS_FAMILIES } from '../api/ec2-selectors.ts';
import type { NodeSetup } from './allocatable.ts';
import { AWS_LABEL } from './type-labels.ts';

/** One of a family's public images: where SSM publishes it, and the instance types that it suits. */
export interface ImageVariant {
  readonly parameter: string;
  readonly requirements: Selector;
}

export interface ImageFamily {
  readonly system: NodeSetup['system'];
  readonly labels: Labels;
  /** Used when the class lists none. The last one holds the kubelet's directory. */
  readonly disks: readonly { readonly deviceName: string; readonly sizeGib: number }[];
  variants(kubernetesVersion: string, version: string): ImageVariant[];
}

export const archIs = (arch: string): Selector => [{ key: LABEL.arch, operator: 'In', values: [arch] }];

const X86 = archIs('amd64');
const ARM = archIs('arm64');
const GPU = { key: AWS_LABEL.gpuCount, operator: 'Exists' } as const;
const NO_GPU = { key: AWS_LABEL.gpuCount, operator: 'DoesNotExist' } as const;
const NEURON = { key: AWS_LABEL.acceleratorCount, operator: 'Exists' } as const;
const NO_NEURON = { key: AWS_LABEL.acceleratorCount, operator: 'DoesNotExist' } as const;
/** AL2023 needs ARMv8.2, which the first Graviton lacks. */
const NOT_A1 = { key: AWS_LABEL.family, operator: 'NotIn', values: ['a1'] } as const;

const LINUX = { [LABEL.os]: 'linux' };
const AMAZON_LINUX_DISKS = [{ deviceName: '/dev/xvda', sizeGib: 20 }];

const al2023: ImageFamily = {
  system: 'linux',
  labels: LINUX,
  disks: AMAZON_LINUX_DISKS,
  variants(kubernetes, version) {
    const variant = (arch: string, kind: string, requirements: Selector): ImageVariant => {
      const release =
        version === 'latest' ? 'recommended' : `amazon-eks-node-al2023-${arch}-${kind}-${kubernetes}-${version}`;
      const base = `/aws/service/eks/optimized-ami/${kubernetes}/amazon-linux-2023`;
      return { parameter: `${base}/${arch}/${kind}/${release}/image_id`, requirements };
    };
    return [
      variant('x86_64', 'standard', [...X86, NO_GPU, NO_NEURON]),
      variant('arm64', 'standard', [...ARM, NO_GPU, NO_NEURON, NOT_A1]),
      variant('x86_64', 'nvidia', [...X86, GPU]),
      variant('arm64', 'nvidia', [...ARM, GPU]),
      variant('x86_64', 'neuron', [...X86, NEURON]),
    ];
  },
};

const al2: ImageFamily = {
  system: 'linux',
  labels: LINUX,
  disks: AMAZON_LINUX_DISKS,
  variants(kubernetes, version) {
    const variant = (suffix: string, requirements: Selector): ImageVariant => {
      const release = version === 'latest' ? 'recommended' : `amazon-eks${suffix}-node-${kubernetes}-${version}`;
      const base = `/aws/service/eks/optimized-ami/${kubernetes}/amazon-linux-2${suffix}`;
      return { parameter: `${base}/${release}/image_id`, requirements };
    };
    return [
      variant('', [...X86, NO_GPU, NO_NEURON]),
      variant('-arm64', [...ARM, NO_GPU, NO_NEURON]),
      variant('-gpu', [...X86, GPU]),
      variant('-gpu', [...X86, NEURON]),
    ];
  },
};

const bottlerocket: ImageFamily = {
  system: 'bottlerocket',
  labels: LINUX,
  disks: [
    { deviceName: '/dev/xvda', sizeGib: 6 },
    { deviceName: '/dev/xvdb', sizeGib: 20 },
  ],
  variants(kubernetes, version) {
    const variant = (suffix: string, arch: string, requirements: Selector): ImageVariant => ({
      parameter: `/aws/service/bottlerocket/aws-k8s-${kubernetes}${suffix}/${arch}/${version.replace(/^v/, '')}/image_id`,
      requirements,
    });
    return [
      variant('', 'x86_64', [...X86, NO_GPU]),
      variant('', 'arm64', [...ARM, NO_GPU]),
      variant('-nvidia', 'x86_64', [...X86, GPU]),
      variant('-nvidia', 'arm64', [...ARM, GPU]),
    ];
  },
};

const windows = (year: number, build: string): ImageFamily => ({
  system: 'windows',
  labels: { [LABEL.os]: 'windows', [AWS_LABEL.windowsBuild]: build },
  disks: [{ deviceName: '/dev/sda1', sizeGib: 50 }],
  variants: (kubernetes) => [
    {
      parameter: `/aws/service/ami-windows-latest/Windows_Server-${year}-English-Core-EKS_Optimized-${kubernetes}/image_id`,
      requirements: X86,
    },
  ],
});

export const IMAGE_FAMILIES: Readonly<Record<AmiFamily, ImageFamily>> = {
  AL2023: al2023,
  AL2: al2,
  Bottlerocket: bottlerocket,
  Windows2019: windows(2019, '10.0.17763'),
  Windows2022: windows(2022, '10.0.20348'),
  Windows2025: windows(2025, '10.0.26100'),
  Custom: { system: 'linux', labels: LINUX, disks: [], variants: () => [] },
};

/** The images behind an alias such as `al2023@latest`. The class's own family may still be Custom. */
export function variantsOfAlias(alias: string, kubernetesVersion: string): ImageVariant[] {
  const [name, version = 'latest'] = alias.split('@');
  const family = Object.entries(ALIAS_FAMILIES).find(([known]) => known === name)?.[1] ?? 'Custom';
  return IMAGE_FAMILIES[family].variants(kubernetesVersion, version);
}

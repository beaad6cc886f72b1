import type { AmiFamily } from '../api/ec2-node-class.ts';
import { al2UserData } from './al2.ts';
import { al2023UserData } from './al2023.ts';
import { type Bootstrap, kubeletLabels } from './bootstrap.ts';
import { bottlerocketUserData } from './bottlerocket.ts';
import { windowsUserData } from './windows.ts';

export const MAX_USER_DATA_BYTES = 16 * 1024;

const WRITERS: Readonly<Record<AmiFamily, (bootstrap: Bootstrap) => string>> = {
  AL2023: al2023UserData,
  AL2: al2UserData,
  Bottlerocket: bottlerocketUserData,
  Windows2019: windowsUserData,
  Windows2022: windowsUserData,
  Windows2025: windowsUserData,
  Custom: ({ custom }) => custom,
};

/** The same input always gives the same text. Throws a `UserDataError` if the user's part cannot be merged. */
export const userDataFor = (family: AmiFamily, bootstrap: Bootstrap): string =>
  WRITERS[family]({ ...bootstrap, labels: kubeletLabels(bootstrap.labels) });

/** What belongs to one family, and how to tell it. */
const DIALECTS = [
  { families: ['AL2023'], sign: /^\s*kind:\s*["']?NodeConfig/m, what: 'a NodeConfig, which only AL2023 reads' },
  { families: ['Bottlerocket'], sign: /^\s*\[settings[.\]]/m, what: 'TOML settings, which only Bottlerocket reads' },
  {
    families: ['Windows2019', 'Windows2022', 'Windows2025'],
    sign: /^\s*<powershell>/im,
    what: 'PowerShell, which only Windows runs',
  },
  { families: ['AL2', 'AL2023', 'Bottlerocket'], sign: /^#!\//, what: 'a Linux script' },
];

/** Parts that a node of this family joins in spite of, and that do not do what their author meant. */
export function userDataWarnings(family: AmiFamily, custom: string): string[] {
  if (family === 'Custom') return [];
  const foreign = DIALECTS.filter(({ families, sign }) => !families.includes(family) && sign.test(custom));
  const warnings = foreign.map(
    ({ what }) =>
      `spec.userData holds ${what}, and the family is ${family}. Rewrite it for ${family}, or change the family.`,
  );
  if (
    !/^[^#\n]*(\/etc\/eks\/bootstrap\.sh|Start-EKSBootstrap\.ps1)/m.test(
      custom.replace(/^\s*(sed|grep|cat|cp)\b.*/gm, ''),
    )
  )
    return warnings;
  const effect =
    family === 'AL2023'
      ? 'which fails on AL2023, where nodeadm joins the node'
      : "which would start the kubelet without its pool's labels and taints";
  return [
    ...warnings,
    `spec.userData calls the EKS bootstrap script, ${effect}. Remove the call, and put its settings in spec.kubelet.`,
  ];
}

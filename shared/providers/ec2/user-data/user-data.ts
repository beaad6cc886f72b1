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

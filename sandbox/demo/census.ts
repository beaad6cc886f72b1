import type { KubeObject } from '../../shared/model/kinds.ts';
import { valueAt } from '../../shared/model/kubernetes/parse.ts';
import type { Ec2 } from '../aws/ec2/ec2.ts';

/** How things stand. Daemons' pods are left out. */
export interface Census {
  readonly running: number;
  readonly waiting: number;
  readonly nodes: number;
  readonly claims: number;
  readonly initializedClaims: number;
  readonly readyPools: number;
  /** Instances or Machines that have not yet gone. */
  readonly machines: number;
  readonly pricePerHour: number;
  /** Cluster API's replicas and Machines do not match the claims and Nodes. */
  readonly outOfStep?: boolean;
}

export type Fleet = Pick<Census, 'machines' | 'pricePerHour' | 'outOfStep'>;
export type Lister = (kind: 'Pod' | 'Node' | 'NodeClaim' | 'NodePool') => readonly KubeObject[];

const includes = (list: unknown, wanted: Record<string, string>): boolean =>
  Array.isArray(list) && list.some((item) => Object.keys(wanted).every((key) => item[key] === wanted[key]));

const isTrue = (type: string) => (object: KubeObject) =>
  includes(valueAt(object, ['status', 'conditions']), { type, status: 'True' });

export const ec2Fleet = (ec2: Ec2): Fleet => ({
  machines: ec2.everLaunched.filter(({ state }) => state !== 'terminated').length,
  pricePerHour: ec2.pricePerHour,
});

export function takeCensus(list: Lister, fleet: Fleet): Census {
  const phases = list('Pod')
    .filter(({ metadata }) => !metadata.deletionTimestamp && !includes(metadata.ownerReferences, { kind: 'DaemonSet' }))
    .map((pod) => valueAt(pod, ['status', 'phase']));
  const claims = list('NodeClaim');
  return {
    running: phases.filter((phase) => phase === 'Running').length,
    waiting: phases.filter((phase) => phase === 'Pending').length,
    nodes: list('Node').length,
    claims: claims.length,
    initializedClaims: claims.filter((claim) => !claim.metadata.deletionTimestamp).filter(isTrue('Initialized')).length,
    readyPools: list('NodePool').filter(isTrue('Ready')).length,
    ...fleet,
  };
}

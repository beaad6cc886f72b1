import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';

/** A claim that will never be a working node. */
export interface GiveUp {
  readonly claim: NodeClaim;
  readonly reason:
    | 'InsufficientCapacityError'
    | 'NoCompatibleInstanceTypes'
    | 'NodeClassNotReady'
    | 'NodePoolChanged'
    | 'MachineGone'
    | 'LaunchTimeout'
    | 'RegistrationTimeout'
    | 'InitializationTimeout';
  readonly message: string;
}

/** For the other reasons, the next plan already knows to buy something else. */
export const mayRepeat = ({ reason }: GiveUp): boolean =>
  reason.endsWith('Timeout') || reason === 'NoCompatibleInstanceTypes' || reason === 'MachineGone';

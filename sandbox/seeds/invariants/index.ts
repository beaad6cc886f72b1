import type { World } from '../../memory/world.ts';
import { movesAreSafe, podsAreProtected } from './disruption.ts';
import { ec2Machines } from './ec2.ts';
import { nothingEndsWrongly, oneClaimOneMachine } from './machines.ts';
import { limitsHold, onePodCapacityOnce, updatesAreGuarded } from './purchases.ts';
import { type Infrastructure, Witness } from './witness.ts';

const INVARIANTS = [
  oneClaimOneMachine,
  nothingEndsWrongly,
  onePodCapacityOnce,
  limitsHold,
  updatesAreGuarded,
  podsAreProtected,
  movesAreSafe,
];

/** From now on, the step that breaks one of the design's promises throws. */
export function holdToInvariants(
  world: World,
  machines: Infrastructure = ec2Machines(world),
  invariants: readonly ((witness: Witness) => void)[] = INVARIANTS,
): Witness {
  const witness = new Witness(world, machines);
  for (const watch of invariants) watch(witness);
  world.checks.push(() => {
    if (witness.violations.length > 0) throw new Error(witness.violations.join('\n'));
  });
  return witness;
}

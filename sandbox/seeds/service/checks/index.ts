import type { World } from '../../../memory/world.ts';
import { ec2Machines } from '../../invariants/ec2.ts';
import { holdToInvariants } from '../../invariants/index.ts';
import { nothingEndsWrongly, oneClaimOneMachine } from '../../invariants/machines.ts';
import { updatesAreGuarded } from '../../invariants/purchases.ts';
import type { Injected } from '../injected.ts';
import type { Workload } from '../workloads.ts';
import { deadNodesGo, noRunaway } from './machines.ts';
import { Observer } from './observer.ts';
import { podsRunAgain } from './recovery.ts';
import { fewPodsAreDown, protectedPodsStay, workloadsKeepServing } from './removals.ts';

const ON_MACHINES = [oneClaimOneMachine, nothingEndsWrongly, updatesAreGuarded];
const ON_SERVICE = [workloadsKeepServing, protectedPodsStay, fewPodsAreDown, podsRunAgain, deadNodesGo, noRunaway];

/** From now on, the step that harms a workload throws. */
export function holdToService(world: World, injected: Injected, workloads: readonly Workload[]): Observer {
  const machines = ec2Machines(world);
  const isDoomed = (id: string) => injected.deadKubelets.has(id) || machines.isDoomed(id);
  const witness = holdToInvariants(world, { ...machines, isDoomed }, ON_MACHINES);
  const observer = new Observer(world, witness, injected, workloads);
  for (const watch of ON_SERVICE) watch(observer);
  return observer;
}

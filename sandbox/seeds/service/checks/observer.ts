import type { Instance } from '../../../aws/ec2/state.ts';
import { isActive, isReady, type Pod } from '../../../memory/kube/objects.ts';
import type { World } from '../../../memory/world.ts';
import { machineIdOf, type Witness } from '../../invariants/witness.ts';
import type { Injected } from '../injected.ts';
import type { Workload } from '../workloads.ts';

export const appOf = ({ metadata }: Pod): string => metadata.labels?.app ?? '';

/** The cluster's workloads and their pods, as they really are. */
export class Observer {
  readonly world: World;
  readonly witness: Witness;
  readonly injected: Injected;
  readonly workloads: readonly Workload[];
  readonly podsOf: (app: string) => Pod[];
  /** By Node name. A pod can outlast its Node. */
  readonly #machines = new Map<string, Instance | undefined>();

  constructor(world: World, witness: Witness, injected: Injected, workloads: readonly Workload[]) {
    this.world = world;
    this.witness = witness;
    this.injected = injected;
    this.workloads = workloads;
    this.podsOf = world.store.pods.indexBy((pod) => [appOf(pod)]);
    world.store.nodes.onChange(({ type, object: { metadata, spec } }) => {
      if (type === 'ADDED')
        this.#machines.set(metadata.name, world.ec2.instances.get(machineIdOf(spec?.providerID) ?? ''));
    });
  }

  workloadOf(pod: Pod): Workload | undefined {
    return this.workloads.find(({ name }) => name === appOf(pod));
  }

  machineUnder({ spec }: Pod): Instance | undefined {
    return this.#machines.get(spec.nodeName ?? '');
  }

  /** An injected fault has killed it, or has given notice. */
  isDoomed({ id }: Instance): boolean {
    return this.witness.machines.isDoomed(id);
  }

  /** Kubernetes calls a pod Ready for a while after its machine has ended. That counts only where Joiner did not end it. */
  isServing(pod: Pod): boolean {
    const machine = this.machineUnder(pod);
    return isActive(pod) && isReady(pod) && !!machine && (machine.state === 'running' || this.isDoomed(machine));
  }

  serving({ name }: Workload): number {
    return this.podsOf(name).filter((pod) => this.isServing(pod)).length;
  }

  /** How many pods it should have Ready. Zero for a Job and for pods without an owner, which promise no number. */
  wanted({ name, kind }: Workload): number {
    const { deployments, statefulSets } = this.world.store;
    if (kind === 'Job' || kind === 'Pod') return 0;
    return (kind === 'Deployment' ? deployments : statefulSets).get({ name })?.spec.replicas ?? 0;
  }

  /** Hears of each pod that Joiner ends on a machine that no fault has touched: evicted, deleted, or terminated under. */
  onChosenRemoval(listener: (pod: Pod, how: string) => void): void {
    const { store, ec2 } = this.world;
    store.pods.onChange(({ type, object, before }) => {
      const { cause } = this.witness;
      if (!cause || !before || !isActive(before) || (type !== 'DELETED' && isActive(object))) return;
      const machine = this.machineUnder(before);
      if (machine?.state === 'running' && !this.isDoomed(machine)) listener(before, `met ${cause.action}`);
    });
    this.witness.machines.onTermination(({ id }) => {
      const machine = ec2.instances.get(id);
      if (!machine || this.isDoomed(machine)) return;
      for (const pod of store.podsOn(machine.privateDnsName).filter(isActive))
        listener(pod, `was on ${id} as it was terminated`);
    });
  }

  every(intervalMs: number, check: () => void): void {
    this.world.hub.clock.after(intervalMs, () => {
      check();
      this.every(intervalMs, check);
    });
  }
}

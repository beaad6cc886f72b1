import { memo } from '../../shared/model/memo.ts';
import { toResourceList } from '../../shared/model/resources.ts';
import { csiNode } from '../builders/index.ts';
import { judgePlan, type Plan } from '../checker/check-plan.ts';
import type { Input, Machine } from '../checker/input.ts';
import type { Pod } from '../checker/kubernetes.ts';
import { describeMachine, isHeldBack, refusedPods, sparesFor } from '../checker/refusals.ts';
import { SHARED } from './generated-pods.ts';
import { CAPACITY_TYPE, EBS, HOSTNAME, TYPE, ZONE } from './planning.ts';
import { boundClaim, type Scheduler, ticket, withTicket } from './real-scheduler.ts';

const TOPOLOGY_KEYS = [ZONE, HOSTNAME, CAPACITY_TYPE, 'tier', TYPE];

/**
 * One case on a control plane that holds others. Its names and topology keys are its own,
 * so no other case's node is a domain for its pods, and no other case's pod counts for their rules.
 */
class Trial {
  readonly #scheduler: Scheduler;
  readonly #input: Input;
  readonly #id: string;
  readonly #hasVolumes: boolean;
  readonly #claimsMade = new Map<string, Promise<unknown>>();
  #probes = 0;

  constructor(scheduler: Scheduler, input: Input, id: string) {
    this.#scheduler = scheduler;
    this.#input = input;
    this.#id = id;
    this.#hasVolumes = input.all('PersistentVolumeClaim').length > 0;
  }

  own = (name: string) => `${this.#id}-${name}`;
  #ownKey = (key: string) => `${this.#id}.test/${key.split('/').at(-1)}`;

  #podObject({ id, namespace, labels, spec }: Pod, name = this.own(id.slice(namespace.length + 1))) {
    const renamed = JSON.parse(JSON.stringify(spec), (field, value) => {
      if (field === 'topologyKey') return this.#ownKey(value);
      if (field !== 'claimName') return value;
      return value.startsWith(SHARED) ? this.own(value) : name;
    });
    return { kind: 'Pod', metadata: { name, namespace, labels }, spec: renamed };
  }

  async #addVolumes(pod: Pod, podName = this.#podObject(pod).metadata.name): Promise<void> {
    for (const { claim } of this.#input.volumesOf(pod)) {
      const name = claim.startsWith(SHARED) ? this.own(claim) : podName;
      await memo(this.#claimsMade, name, () =>
        Promise.all(this.#copiesOf(claim, name, pod.namespace).map(this.#scheduler.create)),
      );
    }
  }

  #copiesOf(claimName: string, name: string, namespace: string) {
    const claim = this.#input.named('PersistentVolumeClaim', claimName);
    const volume = this.#input.volumeFor(claim);
    if (!volume) return [{ ...claim, metadata: { name, namespace } }];
    // No controller runs here to finish the binding of a volume that is kept for a claim, so it is given as bound.
    const { accessModes } = claim.spec;
    const spec = { ...volume.spec, accessModes, csi: { driver: EBS, volumeHandle: name }, claimRef: undefined };
    const bound = boundClaim(name, namespace);
    return [
      { ...volume, metadata: { name }, spec },
      { ...bound, spec: { ...bound.spec, accessModes } },
    ];
  }

  /** Gives what it made. */
  async addNode(machine: Machine, residents: readonly Pod[]) {
    const { create, remove } = this.#scheduler;
    const name = this.own(machine.name);
    const copies = TOPOLOGY_KEYS.flatMap((key) =>
      key in machine.labels ? [[this.#ownKey(key), machine.labels[key]]] : [],
    );
    const taints = [...new Map(machine.taints.map((taint) => [taint.key + taint.effect, taint])).values()];
    const allocatable = {
      ...toResourceList(machine.allocatable),
      [ticket(name)]: '999',
      [ticket(this.#id)]: isHeldBack(this.#input, machine) ? '0' : '999',
    };
    if (this.#hasVolumes) await create(csiNode(name, machine.volumeLimits[EBS]));
    const node = await create({
      kind: 'Node',
      metadata: { name, labels: { ...machine.labels, ...Object.fromEntries(copies) } },
      spec: { taints },
      status: { allocatable, capacity: allocatable },
    });
    for (const resident of residents) {
      const { spec, ...rest } = this.#podObject(resident);
      const made = await create({ ...rest, spec: { ...spec, nodeName: name } });
      if (resident.isTerminating) await remove(made, 3600);
    }
    return node;
  }

  async prepare(pods: readonly Pod[]): Promise<void> {
    await Promise.all(pods.map((pod) => this.#addVolumes(pod)));
    await this.#scheduler.caughtUp();
  }

  bind(pod: Pod, node: string) {
    const { spec, ...rest } = this.#podObject(pod);
    return this.#scheduler.ask({ ...rest, spec: withTicket(spec, this.own(node)) });
  }

  /** Offers a copy of each pod all of this case's nodes, and stops at the first that is taken. */
  async probe(pods: readonly Pod[]) {
    const probes = pods.map((pod) => ({ pod, name: this.own(`probe-${this.#probes++}`) }));
    await Promise.all(probes.map(({ pod, name }) => this.#addVolumes(pod, name)));
    await this.#scheduler.caughtUp();
    for (const { pod, name } of probes) {
      const { spec, ...rest } = this.#podObject(pod, name);
      const { node } = await this.#scheduler.ask({ ...rest, spec: withTicket(spec, this.#id) });
      if (node) return { pod, node };
    }
    return undefined;
  }
}

/** A node in another domain would make a spread stricter, so only spares that share their domains are there together. */
function inTurns(spares: readonly Machine[], pods: readonly Pod[]): Machine[][] {
  const spreadKeys = pods
    .flatMap(({ spec }) => spec.topologySpreadConstraints ?? [])
    .map(({ topologyKey }) => topologyKey);
  const keys = TOPOLOGY_KEYS.filter((key) => key !== HOSTNAME && spreadKeys.includes(key));
  return [...Map.groupBy(spares, ({ labels }) => keys.map((key) => labels[key]).join()).values()];
}

/** Builds the planned cluster, and gives what kube-scheduler disagrees with and how much it agrees with. */
export async function tryPlan(scheduler: Scheduler, id: string, input: Input, plan: Plan) {
  const trial = new Trial(scheduler, input, id);
  const { faults, machines, order } = judgePlan(input, plan);
  const outcome = (...disagreements: string[]) => ({
    disagreements: disagreements.map((each) => `${id}: ${each}`),
    accepted: order.length,
    refused: refused.length,
  });
  const refused = refusedPods(input, plan);
  if (faults.length > 0) return outcome(...faults);

  const planned = order.map(({ pod }) => pod);
  await Promise.all(
    machines.map((each) =>
      trial.addNode(
        each,
        each.pods.filter((pod) => !planned.includes(pod)),
      ),
    ),
  );
  await trial.prepare(planned);
  for (const { pod, node } of order) {
    const { refusal } = await trial.bind(pod, node.name);
    if (refusal) return outcome(`${pod.id} is refused on ${node.name}: ${refusal}`);
  }

  const spares = sparesFor(input, refused, machines);
  for (const turn of refused.length > 0 ? [[], ...inTurns(spares, refused)] : []) {
    const nodes = await Promise.all(turn.map((each) => trial.addNode(each, each.pods)));
    const taken = await trial.probe(refused);
    const place = taken && [...machines, ...turn].find(({ name }) => trial.own(name) === taken.node);
    if (taken) return outcome(`${taken.pod.id} has no place, but is accepted on ${describeMachine(place)}.`);
    await Promise.all(nodes.map((node) => scheduler.remove(node)));
  }
  return outcome();
}

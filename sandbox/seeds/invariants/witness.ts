import { KIND } from '../../../shared/model/kinds.ts';
import { CLAIM_ANNOTATION } from '../../../shared/model/records/claims.ts';
import { type EpochMs, MINUTE_MS } from '../../../shared/model/time.ts';
import type { Cluster } from '../../memory/cluster.ts';
import { type Claim, conditionOf, type Node } from '../../memory/kube/objects.ts';
import type { Change } from '../../memory/kube/table.ts';
import type { Call } from '../../memory/network.ts';

const REPAIR_AFTER_MS = 30 * MINUTE_MS;

export const machineIdOf = (providerId: string | undefined): string | undefined => providerId?.split('/').at(-1);

/** A field of one of the JSON records that Joiner keeps in a claim's annotations. */
export function recorded(claim: Claim | undefined, annotation: string, field: string): unknown {
  const text = claim?.metadata.annotations?.[annotation];
  return text === undefined ? undefined : JSON.parse(text)[field];
}

export const machineOf = (claim: Claim | undefined): string | undefined =>
  (recorded(claim, CLAIM_ANNOTATION.machine, 'id') as string | undefined) ?? machineIdOf(claim?.status?.providerID);

export interface SeenMachine {
  readonly id: string;
  readonly launchId?: string;
  /** Whether it is marked as this cluster's, and as Joiner's to end. */
  readonly isOurs: boolean;
}

/** The truth about one provider's machines. */
export interface Infrastructure {
  /** `ending` covers all between the first step towards its end and the last. */
  stateOf(id: string): 'starting' | 'running' | 'ending' | 'gone';
  /** Its provider has given notice on it, or has ended it. Its pods must go whatever protects them. */
  isDoomed(id: string): boolean;
  /** Hears of each machine as it becomes one of a launch's. */
  onLaunch(listener: (machine: SeenMachine) => void): void;
  /** Hears of each machine as Joiner asks for its end. */
  onTermination(listener: (machine: SeenMachine) => void): void;
}

/** Sees what really happens in a cluster, as against what Joiner believes, and notes each broken promise. */
export class Witness {
  readonly cluster: Cluster;
  readonly machines: Infrastructure;
  readonly violations: string[] = [];
  /** By Node uid. Its own condition forgets this when it goes from False to Unknown. */
  readonly #notReadySince = new Map<string, EpochMs>();

  constructor(cluster: Cluster, machines: Infrastructure) {
    this.cluster = cluster;
    this.machines = machines;
    cluster.store.nodes.onChange(({ object }) => {
      const { uid } = object.metadata;
      const ready = conditionOf(object, 'Ready');
      if (!ready || ready.status === 'True') return void this.#notReadySince.delete(uid);
      const since = Date.parse(ready.lastTransitionTime ?? '') || this.now;
      this.#notReadySince.set(uid, Math.min(since, this.#notReadySince.get(uid) ?? since));
    });
  }

  get now(): EpochMs {
    return this.cluster.hub.clock.now();
  }

  /** The call of Joiner's that is making the change at hand. Undefined when someone else is making it. */
  get cause(): Call | undefined {
    return this.cluster.hub.network.landing;
  }

  require(holds: unknown, promise: string, otherwise: () => string): void {
    if (!holds) this.violations.push(`${promise}: ${otherwise()}`);
  }

  onClaim(listener: (change: Change<Claim>) => void): void {
    this.cluster.pools.find(KIND.nodeClaim)?.onChange((change) => listener(change as Change<Claim>));
  }

  stateOf(claim: Claim): ReturnType<Infrastructure['stateOf']> {
    return this.machines.stateOf(machineOf(claim) ?? '');
  }

  claimOn(nodeName: string | undefined): Claim | undefined {
    const providerId = this.cluster.store.nodes.get({ name: nodeName ?? '' })?.spec?.providerID;
    return providerId === undefined
      ? undefined
      : this.cluster.claims.find(({ status }) => status?.providerID === providerId);
  }

  nodeOf({ status }: Claim): Node | undefined {
    return this.cluster.nodes.find(({ spec }) => spec?.providerID === status?.providerID);
  }

  isDoomed(claim: Claim): boolean {
    const since = this.#notReadySince.get(this.nodeOf(claim)?.metadata.uid ?? '') ?? this.now;
    const isPastRepair = this.now - since >= REPAIR_AFTER_MS;
    return isPastRepair || this.machines.isDoomed(machineOf(claim) ?? '');
  }
}

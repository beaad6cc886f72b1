import { CLAIM_ANNOTATION } from '../../../shared/model/claim-records.ts';
import { KIND } from '../../../shared/model/kinds.ts';
import { type EpochMs, MINUTE_MS } from '../../../shared/model/time.ts';
import type { Instance } from '../../aws/ec2/state.ts';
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

/** Sees what really happens in a cluster, as against what Joiner believes, and notes each broken promise. */
export class Witness {
  readonly cluster: Cluster;
  readonly violations: string[] = [];
  /** Machines that their provider has given notice on, or has ended. Their pods must go whatever protects them. */
  readonly doomed = new Set<string>();

  constructor(cluster: Cluster) {
    this.cluster = cluster;
    cluster.ec2.events.addRule('default', { source: ['aws.ec2'] }, (event) => {
      if (event['detail-type'].includes('Warning')) this.doomed.add(Object(event.detail)['instance-id']);
    });
    cluster.ec2.onChange(({ id, endedBy, state }) => {
      if (endedBy === 'aws' || state === 'stopping') this.doomed.add(id);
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

  /** Hears of each instance as Joiner terminates it. */
  onTermination(listener: (instance: Instance) => void): void {
    this.cluster.ec2.onChange((instance) => {
      if (instance.state === 'shutting-down' && instance.endedBy !== 'aws') listener(instance);
    });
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
    const { status, lastTransitionTime = '' } = conditionOf(this.nodeOf(claim) ?? {}, 'Ready') ?? {};
    const isPastRepair = status !== 'True' && this.now - Date.parse(lastTransitionTime) >= REPAIR_AFTER_MS;
    return isPastRepair || this.doomed.has(machineOf(claim) ?? '');
  }
}

import type { InstanceStateName, Subnet } from '@aws-sdk/client-ec2';
import type { EpochMs } from '../../../shared/model/time.ts';
import { arnIn, type Principal } from '../call.ts';
import { type Ec2State, type Instance, isAlive } from './state.ts';

type NewInstance = Omit<Instance, 'id' | 'privateIp' | 'privateDnsName' | 'launchedAt' | 'visibleAt' | 'state'>;

const FIRST_HOST = 4;

export const instanceArn = ({ place }: Ec2State, id: string): string => arnIn(place, 'ec2', `instance/${id}`);

export function notify(state: Ec2State, id: string, detailType: string, detail: object = {}): void {
  const resources = [instanceArn(state, id)];
  const event = { source: 'aws.ec2', 'detail-type': detailType, resources, detail: { 'instance-id': id, ...detail } };
  state.events.announce(event);
}

export function enter(state: Ec2State, instance: Instance, next: InstanceStateName): void {
  instance.state = next;
  for (const listener of state.listeners) listener(instance);
  notify(state, instance.id, 'EC2 Instance State-change Notification', { state: next });
}

function newAddress({ instances, behaviour }: Ec2State, subnet: Subnet): string {
  const [a, b, c] = (subnet.CidrBlock ?? '').split('.');
  const addressOf = (host: number) => `${a}.${b}.${Number(c) + ((host >> 8) % 64)}.${host % 256}`;
  if (!behaviour.reuseAddresses) return addressOf(FIRST_HOST + instances.size);
  const holders = [...instances.values()].filter((instance) => instance.state !== 'terminated');
  const taken = new Set(holders.map((instance) => instance.privateIp));
  let host = FIRST_HOST;
  while (taken.has(addressOf(host))) host++;
  return addressOf(host);
}

/** An instance holds an address in its subnet, and a place in its reservation if it has one. */
function hold({ subnet, reservation }: Instance, count: 1 | -1): void {
  subnet.AvailableIpAddressCount = (subnet.AvailableIpAddressCount ?? 0) - count;
  if (reservation) reservation.AvailableInstanceCount = (reservation.AvailableInstanceCount ?? 0) - count;
}

export function startInstance(state: Ec2State, details: NewInstance): Instance {
  const { place, behaviour } = state;
  const privateIp = newAddress(state, details.subnet);
  const domain = place.region === 'us-east-1' ? 'ec2.internal' : `${place.region}.compute.internal`;
  const launchedAt = place.clock.now();
  const instance: Instance = {
    ...details,
    id: `i-${place.newId(17)}`,
    privateIp,
    privateDnsName: `ip-${privateIp.replaceAll('.', '-')}.${domain}`,
    launchedAt,
    visibleAt: launchedAt + behaviour.lagMs,
    state: 'pending',
  };
  state.instances.set(instance.id, instance);
  hold(instance, 1);
  powerOn(state, instance);
  return instance;
}

export function powerOn(state: Ec2State, instance: Instance): void {
  enter(state, instance, 'pending');
  state.place.after(state.behaviour.startMs, () => {
    if (instance.state === 'pending') enter(state, instance, 'running');
  });
}

/** A fleet's spot instance cannot stop. */
export function powerOff(state: Ec2State, instance: Instance): void {
  if (instance.state !== 'running') return;
  const ends =
    instance.capacityType === 'spot' || instance.launchedWith.InstanceInitiatedShutdownBehavior === 'terminate';
  if (ends) {
    endInstance(state, instance, 'aws');
    return;
  }
  instance.poweredOff = true;
  enter(state, instance, 'stopping');
  state.place.after(state.behaviour.shutdownMs, () => {
    if (instance.state === 'stopping') enter(state, instance, 'stopped');
  });
}

export function endInstance(state: Ec2State, instance: Instance, by: Principal | 'aws'): void {
  if (!isAlive(instance)) return;
  instance.endedAt = state.place.clock.now();
  instance.endedBy = by;
  enter(state, instance, 'shutting-down');
  state.place.after(state.behaviour.shutdownMs, () => {
    instance.terminatedAt = state.place.clock.now();
    hold(instance, -1);
    enter(state, instance, 'terminated');
  });
}

export function reclaim(state: Ec2State, instance: Instance): void {
  notify(state, instance.id, 'EC2 Spot Instance Interruption Warning', { 'instance-action': 'terminate' });
  state.place.after(state.behaviour.spotWarningMs, () => endInstance(state, instance, 'aws'));
}

export function scheduleRetirement(state: Ec2State, instance: Instance, at: EpochMs): void {
  const { place, events } = state;
  const eventTypeCode = 'AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED';
  const description = 'The instance is running on degraded hardware.';
  instance.maintenance = { Code: 'instance-retirement', NotBefore: new Date(at), Description: description };
  events.announce({
    source: 'aws.health',
    'detail-type': 'AWS Health Event',
    resources: [instance.id],
    detail: {
      eventArn: `arn:aws:health:${place.region}::event/EC2/${eventTypeCode}/${place.newId(16)}`,
      communicationId: place.newId(16),
      service: 'EC2',
      eventTypeCode,
      eventTypeCategory: 'scheduledChange',
      eventRegion: place.region,
      affectedAccount: place.accountId,
      startTime: new Date(at).toUTCString(),
      eventDescription: [{ language: 'en_US', latestDescription: description }],
      affectedEntities: [{ entityValue: instance.id }],
    },
  });
}

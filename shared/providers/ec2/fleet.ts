import {
  CreateFleetCommand,
  type CreateFleetResult,
  EC2Client,
  type LaunchTemplateAndOverridesResponse,
} from '@aws-sdk/client-ec2';
import { messageOf } from '../../kube/kube.ts';
import type { Machine } from '../../model/machine.ts';
import type { AwsClientConfig } from '../../platform/aws.ts';
import type { LaunchFailure, LaunchOutcome, LaunchRequest } from '../provider.ts';
import type { Account } from './account.ts';
import { codeOf } from './account.ts';
import type { InstanceSpec } from './catalog/instance-spec.ts';
import { type FleetPart, type FleetPlan, fleetRequest, type PlacedTarget, partsOf } from './fleet-request.ts';
import { originOf, placeLabels, providerIdOf } from './instances.ts';
import { earlyFailure, failuresOf, kindOf, SHORTAGE_MS, wasRefused } from './launch-failures.ts';
import type { SubnetPicker } from './subnet-picker.ts';
import type { ZoneNames } from './zones.ts';

/** A retry inside the SDK could hide an attempt that reached EC2 behind one that was refused. */
export class SingleAttemptEc2Client extends EC2Client {
  constructor(config: AwsClientConfig) {
    super({ ...config, maxAttempts: 1, retryStrategy: undefined });
  }
}

export interface FleetLaunch {
  readonly account: Account;
  readonly picker: SubnetPicker;
  readonly zones: ZoneNames;
  readonly request: LaunchRequest;
  readonly plan: FleetPlan;
  readonly specs: ReadonlyMap<string, InstanceSpec>;
  /** The class's `classKey`. */
  readonly nodeClass: string;
}

const unknown = (code: string, message: string): LaunchFailure => ({ kind: 'unknown', code, message, shortages: [] });

/** An answer that leaves out the type or the subnet is about all of them. */
const matching = (targets: readonly PlacedTarget[], { Overrides }: LaunchTemplateAndOverridesResponse = {}) =>
  targets.filter(
    ({ choice, subnet }) =>
      (Overrides?.InstanceType ?? choice.instanceType) === choice.instanceType &&
      (Overrides?.SubnetId ?? subnet.id) === subnet.id,
  );

function machineOf(
  { account, zones, request }: FleetLaunch,
  target: PlacedTarget,
  id: string,
  templateId?: string,
): Machine {
  const { choice, subnet, template } = target;
  return {
    id,
    providerId: providerIdOf(zones.localNameOf(subnet.zone), id),
    state: 'starting',
    launchedAt: account.clock.now(),
    launchId: request.launchId,
    clusterUid: request.clusterUid,
    instanceType: choice.instanceType,
    zone: subnet.zone,
    capacityType: choice.capacityType,
    imageId: target.imageId,
    origin: originOf(account, templateId ?? template.LaunchTemplateName, template.Version),
    labels: { ...target.labels, ...placeLabels(account, subnet.zoneID) },
    traits: { ...target.traits, SubnetDrift: subnet.id },
  };
}

/** Rules out, for this class, each zone that has no subnet with room. */
async function fullZones({ account, picker, plan, nodeClass }: FleetLaunch): Promise<LaunchFailure> {
  const open = await picker.pick(plan.subnets);
  const code = 'InsufficientFreeAddressesInSubnet';
  const zones = [...new Set(plan.targets.map(({ choice }) => choice.zone))].filter((zone) => !open.has(zone));
  return {
    kind: 'subnet',
    code,
    message:
      zones.length > 0 ? `No subnet in ${zones.join(' or ')} has free addresses.` : 'A subnet has no free addresses.',
    shortages: zones.map((zone) => ({ scope: account.scope, nodeClass, zone, reason: code, forMs: SHORTAGE_MS })),
  };
}

async function failuresIn(fleet: FleetLaunch, targets: readonly PlacedTarget[], result: CreateFleetResult) {
  const refusals = (result.Errors ?? []).map(({ ErrorCode = 'Unknown', ErrorMessage = '', ...error }) => {
    const refused = matching(targets, error.LaunchTemplateAndOverrides);
    const short = refused.filter((each) => !(each.hasSpareReservation && ErrorCode === 'ReservationCapacityExceeded'));
    return { code: ErrorCode, message: ErrorMessage, refused, choices: short.map(({ choice }) => choice) };
  });
  const failures = failuresOf(refusals, { scope: fleet.account.scope, nodeClass: fleet.nodeClass, specs: fleet.specs });
  const full = refusals.filter(({ code }) => kindOf(code, '') === 'subnet').flatMap(({ refused }) => refused);
  if (full.length === 0) return failures;
  try {
    await fleet.picker.markFull(full.map(({ subnet }) => subnet.id));
    return [...failures.filter(({ kind }) => kind !== 'subnet'), await fullZones(fleet)];
  } catch (error) {
    // The same answer may hold machines, and a fault in the store must not lose them.
    fleet.account.logger.warn('Could not note a full subnet', { error });
    return failures;
  }
}

async function readResult(fleet: FleetLaunch, targets: readonly PlacedTarget[], result: CreateFleetResult) {
  const failures = await failuresIn(fleet, targets, result);
  const machines: Machine[] = [];
  for (const { InstanceIds = [], InstanceType, LaunchTemplateAndOverrides } of result.Instances ?? []) {
    const [target, another] = matching(targets, {
      Overrides: { InstanceType, ...LaunchTemplateAndOverrides?.Overrides },
    });
    if (!target || another) {
      failures.push(unknown('UnplacedInstance', `EC2 did not say where it launched ${InstanceIds.join(', ')}.`));
      continue;
    }
    fleet.picker.charge(target.subnet.id, InstanceIds.length * target.maxPods);
    machines.push(
      ...InstanceIds.map((id) =>
        machineOf(fleet, target, id, LaunchTemplateAndOverrides?.LaunchTemplateSpecification?.LaunchTemplateId),
      ),
    );
  }
  return { machines, failures, spent: true };
}

function readError(
  { account, nodeClass, specs }: FleetLaunch,
  targets: readonly PlacedTarget[],
  error: unknown,
): LaunchOutcome {
  const [code, message] = [codeOf(error), messageOf(error)];
  // The id has been used with other parameters, so that call may have started machines.
  if (code === 'IdempotentParameterMismatch') return { machines: [], failures: [unknown(code, message)], spent: true };
  if (!wasRefused(error)) return { machines: [], failures: [unknown(code, message)] };
  // A refusal of the whole request says nothing against any one type, unless it is for want of room.
  const isShortage = /^(quota|capacity)$/.test(kindOf(code, message)) || code.includes('ServiceLinkedRole');
  const choices = isShortage ? targets.map(({ choice }) => choice) : [];
  return {
    machines: [],
    failures: failuresOf([{ code, message, choices }], { scope: account.scope, nodeClass, specs }),
  };
}

async function launchPart(fleet: FleetLaunch, part: FleetPart): Promise<LaunchOutcome> {
  const { account, picker, plan, request } = fleet;
  let targets: PlacedTarget[];
  try {
    const failingIds = request.avoid?.filter(({ key }) => key === 'SubnetDrift').map(({ value }) => value);
    const subnets = await picker.pick(plan.subnets, failingIds);
    targets = plan.targets.flatMap((target) => {
      const subnet = subnets.get(target.choice.zone);
      return subnet ? { ...target, subnet } : [];
    });
    if (targets.length === 0) return { machines: [], failures: [await fullZones(fleet)] };
  } catch (error) {
    return { machines: [], failures: [earlyFailure(error)] };
  }
  const ec2 = account.aws.client(SingleAttemptEc2Client, account.target);
  return ec2.send(new CreateFleetCommand(fleetRequest(request, plan, targets, part))).then(
    (result) => readResult(fleet, targets, result),
    (error: unknown) => readError(fleet, targets, error),
  );
}

export async function launchFleet(fleet: FleetLaunch): Promise<LaunchOutcome> {
  const outcomes: LaunchOutcome[] = [];
  for (const part of partsOf(fleet.request, fleet.plan.subnets)) {
    const outcome = await launchPart(fleet, part);
    outcomes.push(outcome);
    if (!outcome.spent || outcome.failures.some(({ kind }) => kind === 'unknown')) break;
  }
  return {
    machines: outcomes.flatMap(({ machines }) => machines),
    failures: outcomes.flatMap(({ failures }) => failures),
    spent: outcomes.every(({ spent }) => spent),
  };
}

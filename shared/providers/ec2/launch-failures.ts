import { messageOf } from '../../kube/kube.ts';
import { InputError } from '../../model/input-error.ts';
import type { LaunchChoice, Shortage } from '../../model/market.ts';
import type { Selector } from '../../model/requirements.ts';
import { MINUTE_MS } from '../../model/time.ts';
import type { LaunchFailure } from '../provider.ts';
import { codeOf, isAuthCode } from './account.ts';
import type { InstanceSpec } from './catalog/instance-spec.ts';
import { AWS_LABEL, partsOfName } from './catalog/type-labels.ts';

export const SHORTAGE_MS = 3 * MINUTE_MS;

const KIND_OF_CODE: readonly (readonly [RegExp, LaunchFailure['kind']])[] = [
  [/^InsufficientFreeAddressesInSubnet|^InsufficientCidrBlocks/, 'subnet'],
  [
    /^Insufficient\w*Capacity|^UnfulfillableCapacity|^ReservationCapacityExceeded|^Unsupported$|^SpotMaxPriceTooLow/,
    'capacity',
  ],
  [/^RequestLimitExceeded|^RequestResourceCountExceeded|^Throttling/, 'throttled'],
  [/LimitExceeded$|^Max\w+CountExceeded/, 'quota'],
  [/^InvalidLaunchTemplate(Name|Id)\.NotFound|^Internal|^(Service)?Unavailable|^RequestExpired|^ExpiredToken/, 'wait'],
];

export function kindOf(code: string, message: string): LaunchFailure['kind'] {
  if (isAuthCode(code)) return 'auth';
  // EC2 learns of a new instance profile some seconds after IAM has made it.
  if (code === 'InvalidParameterValue' && /instance ?profile/i.test(message)) return 'wait';
  return KIND_OF_CODE.find(([pattern]) => pattern.test(code))?.[1] ?? 'invalid';
}

/** Categories with a vCPU quota of their own. All others share the standard one. */
const QUOTA_GROUPS = [['g', 'gr', 'vt'], ['p'], ['f'], ['x'], ['u'], ['inf'], ['trn'], ['dl'], ['hpc']];

/** One error, and the choices that EC2 gave it for. */
export interface FleetError {
  readonly code: string;
  readonly message: string;
  readonly choices: readonly LaunchChoice[];
}

type Avoided = Omit<Shortage, 'scope' | 'reason' | 'forMs'>;

const groupOf = ({ instanceType }: LaunchChoice): string[] | undefined =>
  QUOTA_GROUPS.find((group) => group.includes(partsOfName(instanceType).category));

/** A vCPU quota that refused one size refuses every larger one of its group, in every zone. Smaller ones may still fit. */
function underVcpuQuota(choices: readonly LaunchChoice[], specs: ReadonlyMap<string, InstanceSpec>): Avoided[] {
  return [...Map.groupBy(choices, groupOf)].map(([group, refused]) => {
    const smallest = Math.min(...refused.map(({ instanceType }) => specs.get(instanceType)?.vcpus ?? 1));
    const types: Selector = [
      { key: AWS_LABEL.category, operator: group ? 'In' : 'NotIn', values: group ?? QUOTA_GROUPS.flat() },
      { key: AWS_LABEL.cpu, operator: 'Gt', values: [String(smallest - 1)] },
    ];
    return { capacityType: refused[0]?.capacityType, types };
  });
}

function avoidedAfter(code: string, kind: LaunchFailure['kind'], choice: LaunchChoice, nodeClass: string): Avoided[] {
  const { instanceType, zone, capacityType } = choice;
  if (code === 'AuthFailure.ServiceLinkedRoleCreationNotPermitted') return [{ capacityType: 'spot' }];
  if (kind === 'capacity') return [{ instanceType, zone, capacityType }];
  if (kind === 'quota') return [{ capacityType }];
  // A policy or a parameter can turn on the class's image, tags or disks, so other classes are left to try.
  return kind === 'auth' || kind === 'invalid' ? [{ nodeClass, instanceType, capacityType }] : [];
}

/** One failure for each code, with the offerings that it rules out. */
export function failuresOf(
  refusals: readonly FleetError[],
  where: { scope: string; nodeClass: string; specs: ReadonlyMap<string, InstanceSpec> },
): LaunchFailure[] {
  return [...Map.groupBy(refusals, ({ code }) => code)].map(([code, group]) => {
    const message = group[0]?.message ?? '';
    const kind = kindOf(code, message);
    const choices = group.flatMap((each) => each.choices);
    const avoided = /^VcpuLimit|^MaxSpotInstance/.test(code)
      ? underVcpuQuota(choices, where.specs)
      : choices.flatMap((choice) => avoidedAfter(code, kind, choice, where.nodeClass));
    const distinct = new Map(avoided.map((each) => [JSON.stringify(each), each]));
    const shortages = [...distinct.values()].map((each) => ({
      ...each,
      scope: where.scope,
      reason: code,
      forMs: SHORTAGE_MS,
    }));
    return { kind, code, message, shortages };
  });
}

/** Whether the service refused the request outright. After a timeout or a 5xx it may have acted. */
export function wasRefused(error: unknown): boolean {
  const { $metadata } = error as { $metadata?: { httpStatusCode?: number } };
  const status = $metadata?.httpStatusCode ?? 0;
  return (status >= 400 && status < 500) || kindOf(codeOf(error), '') === 'throttled';
}

/** For an error from before CreateFleet, when no machine can have started. */
export function earlyFailure(error: unknown): LaunchFailure {
  const [code, message] = [codeOf(error), messageOf(error)];
  if (error instanceof InputError) return { kind: 'invalid', code: 'NodeClassNotReady', message, shortages: [] };
  return { kind: wasRefused(error) ? kindOf(code, message) : 'wait', code, message, shortages: [] };
}

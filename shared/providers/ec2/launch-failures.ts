import { messageOf } from '../../kube/kube.ts';
import { InputError } from '../../model/input-error.ts';
import type { LaunchChoice, Shortage } from '../../model/market.ts';
import { MINUTE_MS } from '../../model/time.ts';
import type { LaunchFailure } from '../provider.ts';
import { codeOf, isAuthCode } from './account.ts';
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

/**
 * A quota holds for every type and zone, and trying those in turn would keep pods from a pool that works.
 * But new accounts have no GPU quota at all, and that must not stop ordinary nodes.
 */
function underQuota({ instanceType, capacityType }: LaunchChoice, code: string): Avoided {
  const values = QUOTA_GROUPS.find((group) => group.includes(partsOfName(instanceType).category));
  return values && /^Vcpu|^MaxSpotInstance/.test(code)
    ? { capacityType, types: [{ key: AWS_LABEL.category, operator: 'In', values }] }
    : { capacityType };
}

function avoidedAfter(code: string, kind: LaunchFailure['kind'], choice: LaunchChoice, nodeClass: string): Avoided[] {
  const { instanceType, zone, capacityType } = choice;
  if (code === 'AuthFailure.ServiceLinkedRoleCreationNotPermitted') return [{ capacityType: 'spot' }];
  if (kind === 'capacity') return [{ instanceType, zone, capacityType }];
  if (kind === 'quota') return [underQuota(choice, code)];
  // A policy or a parameter can turn on the class's image, tags or disks, so other classes are left to try.
  return kind === 'auth' || kind === 'invalid' ? [{ nodeClass, instanceType, capacityType }] : [];
}

/** One failure for each code, with the offerings that it rules out. */
export function failuresOf(
  refusals: readonly FleetError[],
  where: { scope: string; nodeClass: string },
): LaunchFailure[] {
  return [...Map.groupBy(refusals, ({ code }) => code)].map(([code, group]) => {
    const message = group[0]?.message ?? '';
    const kind = kindOf(code, message);
    const avoided = group.flatMap(({ choices }) =>
      choices.flatMap((choice) => avoidedAfter(code, kind, choice, where.nodeClass)),
    );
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

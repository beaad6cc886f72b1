import type { Clock } from '../../shared/platform/clock.ts';
import { bundledCatalog } from '../../shared/providers/ec2/catalog/bundled.ts';
import type { Catalog } from '../../shared/providers/ec2/catalog/instance-spec.ts';
import { createTimers } from '../timers.ts';
import { AwsError, type Call, type Place, type Principal, type Service } from './call.ts';
import type { RecordedMarket } from './ec2/recorded-market.ts';
import type { Behaviour } from './ec2/state.ts';
import { createIam, type Iam, SPOT_SERVICE_ROLE, sessionArn } from './iam.ts';
import { createRegion, type Region } from './region.ts';
import { createSts, type Sts } from './sts.ts';
import { type AwsRequest, type AwsResponse, credentialScope } from './wire.ts';

export const ACCOUNT_ID = '111111111111';
export const REGION = 'us-east-1';
/** Every account has this role, and an instance profile of the same name. */
export const NODE_ROLE = 'node-role';

export interface AwsOptions {
  readonly clock: Clock;
  /** By default, every type in the bundled catalog. */
  readonly instanceTypes?: readonly string[];
  readonly ec2?: Partial<Behaviour>;
  /** Its region has these zones, offerings and spot prices. */
  readonly market?: RecordedMarket;
}

export interface Denial {
  readonly caller: Principal;
  readonly action: string;
  readonly resource: string;
}

/** Stand-ins for AWS, with no transport and no timers of their own. Its own fields are the first account's. */
export interface Aws extends Region {
  readonly sts: Sts;
  /** Every call that a role's permissions refused. */
  readonly denials: readonly Denial[];
  /** Any account and region comes into being when it is first named. */
  at(accountId: string, region?: string): Region;
  handle(request: AwsRequest): AwsResponse;
  /** As `handle`, for a service that is kept elsewhere. */
  handleWith(service: Service, request: AwsRequest): AwsResponse;
  /** Sees each call before it runs, and fails it by throwing an `AwsError`. Gives a function that removes it. */
  intercept(interceptor: (call: Call) => void): () => void;
  stop(): void;
}

function catalogOf(names: readonly string[] | undefined): Catalog {
  const catalog = bundledCatalog();
  if (!names) return catalog;
  const wanted = new Set(names);
  const specs = catalog.specs.filter(({ name }) => wanted.has(name));
  const prices = specs.map(({ name }) => [name, catalog.onDemandPrices[name] ?? 0]);
  return { ...catalog, specs, onDemandPrices: Object.fromEntries(prices) };
}

function remembered<Value>(known: Map<string, Value>, key: string, make: () => Value): Value {
  const value = known.get(key) ?? make();
  known.set(key, value);
  return value;
}

export function createAws({ clock, instanceTypes, ec2: behaviour, market }: AwsOptions): Aws {
  const catalog = catalogOf(instanceTypes);
  const accounts = new Map<string, Iam>();
  const regions = new Map<string, Region>();
  const interceptors = new Set<(call: Call) => void>();
  const denials: Denial[] = [];
  const timers = createTimers(clock);
  let lastId = 0;
  const newId = (length: number) => (++lastId).toString(16).padStart(length, '0');
  const placeOf = (accountId: string, region: string): Place => ({ accountId, region, clock, newId, ...timers });

  const iamOf = (accountId: string): Iam =>
    remembered(accounts, accountId, () => {
      const iam = createIam(placeOf(accountId, REGION));
      for (const name of [NODE_ROLE, SPOT_SERVICE_ROLE]) iam.putRole({ name });
      iam.putProfile(NODE_ROLE, NODE_ROLE);
      return iam;
    });
  const at = (accountId: string, region = REGION): Region =>
    remembered(regions, `${accountId}/${region}`, () =>
      createRegion(placeOf(accountId, region), iamOf(accountId), { catalog, behaviour, market }),
    );
  const sts = createSts(placeOf(ACCOUNT_ID, REGION), iamOf);

  const callOf = (request: AwsRequest, operation: string, deniedCode: string): Call => {
    const { accessKeyId, region, service } = credentialScope(request);
    const session = sts.sessionOf(accessKeyId);
    if (!session) throw new AwsError('InvalidClientTokenId', 'The security token is invalid.', 403);
    if (session.expiresAt <= clock.now()) throw new AwsError('ExpiredToken', 'The security token has expired.', 403);
    const caller = session.principal;
    const ownAction = `${service}:${operation}`;
    return {
      action: ownAction,
      caller,
      region,
      authorize(resource, context = {}, action = ownAction) {
        if (iamOf(caller.accountId).permits(caller, action, resource, { ...context, 'aws:RequestedRegion': region })) {
          return;
        }
        denials.push({ caller, action, resource });
        const message = `User: ${sessionArn(caller)} is not authorized to perform: ${action} on resource: ${resource}`;
        throw new AwsError(deniedCode, message, 403);
      },
    };
  };
  const handleWith = (service: Service, request: AwsRequest): AwsResponse => {
    try {
      const { operation, run } = service.read(request);
      const call = callOf(request, operation, service.deniedCode);
      for (const interceptor of interceptors) interceptor(call);
      return run(call);
    } catch (error) {
      if (error instanceof AwsError) return service.writeError(error);
      throw error;
    }
  };

  return {
    ...at(ACCOUNT_ID),
    sts,
    denials,
    at,
    handleWith,
    handle(request) {
      const { accessKeyId, region, service: name } = credentialScope(request);
      const accountId = sts.sessionOf(accessKeyId)?.principal.accountId ?? ACCOUNT_ID;
      const service = name === 'sts' ? sts.service : at(accountId, region).services[name];
      if (!service) throw new Error(`The sandbox has no stand-in for the service "${name}".`);
      return handleWith(service, request);
    },
    intercept(interceptor) {
      interceptors.add(interceptor);
      return () => void interceptors.delete(interceptor);
    },
    stop: timers.stop,
  };
}

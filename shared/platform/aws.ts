import { fromNodeProviderChain, fromTemporaryCredentials } from '@aws-sdk/credential-providers';
import { NodeHttpHandler } from '@smithy/node-http-handler';
import type { AwsCredentialIdentity, AwsCredentialIdentityProvider } from '@smithy/types';
import type { AwsTarget } from '../deployment/cluster-config.ts';

/** Replaces the way to AWS, for every client alike. */
export interface AwsOverrides {
  readonly endpoint?: string;
  readonly credentials?: AwsCredentialIdentity | AwsCredentialIdentityProvider;
  readonly requestHandler?: Pick<NodeHttpHandler, 'handle' | 'updateHttpClientConfig' | 'httpHandlerConfigs'>;
}

export interface AwsClientConfig extends AwsOverrides {
  readonly region: string;
  readonly credentials: AwsCredentialIdentity | AwsCredentialIdentityProvider;
  readonly cacheMiddleware: boolean;
}

export interface AwsAccess {
  config(target?: AwsTarget): AwsClientConfig;
  /** Made on first use and kept, so that connections and assumed roles outlast an invocation. */
  client<Client>(Service: new (config: AwsClientConfig) => Client, target?: AwsTarget): Client;
}

export interface AwsOptions extends AwsOverrides {
  readonly region: string;
  /** Names the session of every assumed role. Policies grant by it. */
  readonly sessionName: string;
}

/** Left to itself the SDK waits for ever, and a lease would end under a hung call. */
const createRequestHandler = (): NodeHttpHandler =>
  new NodeHttpHandler({ connectionTimeout: 3000, requestTimeout: 25_000, throwOnRequestTimeout: true });

type RequestHandler = NonNullable<AwsOverrides['requestHandler']>;

const onRefusal = (handler: RequestHandler, react: () => unknown): RequestHandler => ({
  updateHttpClientConfig: (key, value) => handler.updateHttpClientConfig(key, value),
  httpHandlerConfigs: () => handler.httpHandlerConfigs(),
  async handle(request, options) {
    const answer = await handler.handle(request, options);
    if ([401, 403].includes(answer.response.statusCode)) react();
    return answer;
  },
});

export function createAwsAccess({ region: homeRegion, sessionName, ...overrides }: AwsOptions): AwsAccess {
  const credentials = overrides.credentials ?? fromNodeProviderChain();
  const requestHandler = overrides.requestHandler ?? createRequestHandler();
  const own = { ...overrides, credentials, requestHandler, cacheMiddleware: true };
  const configs = new Map<string, AwsClientConfig>();
  const clients = new WeakMap<AwsClientConfig, Map<unknown, unknown>>();

  function assume(roleArn: string, region: string): AwsCredentialIdentityProvider {
    const clientConfig = { ...own, region };
    const params = { RoleArn: roleArn, RoleSessionName: sessionName };
    const fetch = fromTemporaryCredentials({ masterCredentials: own.credentials, clientConfig, params });
    return sharedUntilExpiry(fetch);
  }

  function config({ region = homeRegion, roleArn }: AwsTarget = {}): AwsClientConfig {
    const key = `${region} ${roleArn}`;
    const forget = () => configs.get(key) === made && configs.delete(key);
    const made: AwsClientConfig = configs.get(key) ?? {
      ...own,
      region,
      // A session that has been revoked stays refused after its role is put right, so the next call starts another.
      ...(roleArn && { credentials: assume(roleArn, region), requestHandler: onRefusal(own.requestHandler, forget) }),
    };
    configs.set(key, made);
    return made;
  }

  function client<Client>(Service: new (config: AwsClientConfig) => Client, target?: AwsTarget): Client {
    const settings = config(target);
    const made = clients.get(settings) ?? new Map<unknown, unknown>();
    clients.set(settings, made);
    if (!made.has(Service)) made.set(Service, new Service(settings));
    return made.get(Service) as Client;
  }

  return { config, client };
}

/** Longer than an EKS token lives, since a token may die with the credentials that signed it. */
const RENEW_AHEAD_MS = 16 * 60_000;

/** One AssumeRole for all of a role's clients. Expiry is by the wall clock, as the SDK's signatures are. */
function sharedUntilExpiry(fetch: AwsCredentialIdentityProvider): AwsCredentialIdentityProvider {
  let latest: Promise<AwsCredentialIdentity> | undefined;
  let renewAt = Infinity;
  return async () => {
    if (!latest || Date.now() >= renewAt) {
      renewAt = Infinity;
      latest = fetch();
    }
    try {
      const credentials = await latest;
      renewAt = (credentials.expiration?.getTime() ?? Infinity) - RENEW_AHEAD_MS;
      return credentials;
    } catch (error) {
      latest = undefined;
      throw error;
    }
  };
}

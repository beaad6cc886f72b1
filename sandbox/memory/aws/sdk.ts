import { Readable } from 'node:stream';
import { fromTemporaryCredentials } from '@aws-sdk/credential-providers';
import type { AwsCredentialIdentity, HttpRequest, RequestSigningArguments } from '@smithy/types';
import type { AwsOverrides } from '../../../shared/platform/aws.ts';
import type { Aws } from '../../aws/aws.ts';
import { AwsError, type Service } from '../../aws/call.ts';
import { targetOf } from '../../aws/json-protocol.ts';
import { SANDBOX_CREDENTIALS } from '../../aws/sts.ts';
import { type AwsRequest, type AwsResponse, credentialScope } from '../../aws/wire.ts';
import type { Container } from '../container.ts';
import type { Destination, Network } from '../network.ts';
import { s3Operation } from './s3.ts';

interface SignerSetup {
  credentials(): Promise<AwsCredentialIdentity>;
  readonly region: string;
  readonly service: string;
}

/** Says who is calling and leaves out the hashing, which the stand-ins do not check and which would double a call's cost. */
class ScopeSigner {
  readonly #setup: SignerSetup;

  constructor(setup: SignerSetup) {
    this.#setup = setup;
  }

  async sign(
    request: HttpRequest,
    { signingRegion, signingService }: RequestSigningArguments = {},
  ): Promise<HttpRequest> {
    const { credentials, region, service } = this.#setup;
    const scope = [(await credentials()).accessKeyId, '', signingRegion ?? region, signingService ?? service];
    request.headers.authorization = `Credential=${scope.join('/')}`;
    return request;
  }
}

/** Given outright, or the SDK would look in the user's own ~/.aws, and wait on a real disk to do it. */
const CLIENT_DEFAULTS = {
  endpoint: 'http://127.0.0.1:0',
  signerConstructor: ScopeSigner,
  defaultsMode: 'legacy',
  retryMode: 'standard',
  maxAttempts: 3,
  useFipsEndpoint: false,
  useDualstackEndpoint: false,
  userAgentAppId: 'world',
  defaultUserAgentProvider: async () => [],
  authSchemePreference: [],
  accountIdEndpointMode: 'disabled',
  disableClockSkewCorrection: true,
  requestChecksumCalculation: 'WHEN_REQUIRED',
  responseChecksumValidation: 'WHEN_REQUIRED',
  useArnRegion: false,
  disableS3ExpressSessionAuth: true,
  sigv4aSigningRegionSet: ['*'],
};

// The SDK loads its STS client from disk when a role is first assumed, and virtual time would not wait for that.
await fromTemporaryCredentials({
  params: { RoleArn: 'none' },
  masterCredentials: () => Promise.reject(new Error('Loading is all that was wanted.')),
  clientConfig: { region: 'us-east-1', endpoint: CLIENT_DEFAULTS.endpoint },
})().catch(() => {});

function operationOf(service: string, request: AwsRequest): string {
  if (request.command) return request.command.operation;
  if (service === 's3') return s3Operation(request);
  if (service === 'arc-zonal-shift') return 'GetManagedResource';
  if (service === 'savingsplans') return request.path.slice(1);
  if (service === 'eks') return 'DescribeCluster';
  return targetOf(request) || (/(?:^|&)Action=(\w+)/.exec(request.body.toString())?.[1] ?? '');
}

export interface AwsSide {
  readonly aws: Aws;
  readonly network: Network;
  /** Those that this world keeps itself, by the name that requests are signed for. */
  readonly services: Readonly<Record<string, Service>>;
}

export function sendToAws(
  { aws, network, services }: AwsSide,
  from: Container,
  name: string,
  request: AwsRequest,
  signal?: AbortSignal,
): Promise<AwsResponse> {
  const own = services[name];
  const call = { action: `${name}:${operationOf(name, request)}`, path: request.path, body: request.body };
  const destination: Destination<AwsResponse> = {
    perform: (body) => (own ? aws.handleWith(own, { ...request, body }) : aws.handle({ ...request, body })),
    refuse: ({ code, status }) =>
      (own ?? aws.services[name] ?? aws.sts.service).writeError(new AwsError(code, code, status)),
  };
  return network.send(from, call, destination, signal);
}

/** Client config that takes the real SDK's requests to the stand-ins, in process. */
export function awsOverrides(side: AwsSide, container: Container): AwsOverrides {
  async function handle({ method, path, query, headers, body = '' }: HttpRequest, options?: { abortSignal?: unknown }) {
    const bytes = typeof body === 'string' ? body : Buffer.from(body.buffer, body.byteOffset, body.byteLength);
    const request: AwsRequest = { method, path, query: query as AwsRequest['query'], headers, body: bytes };
    const { service: name } = credentialScope(request);
    const reply = await sendToAws(side, container, name, request, options?.abortSignal as AbortSignal | undefined);
    const content = Buffer.from(reply.body);
    // Only an object's body must be a stream, and bytes are much cheaper.
    const isObject = name === 's3' && method === 'GET';
    const response = {
      statusCode: reply.status,
      headers: { ...reply.headers },
      body: isObject ? Readable.from([content]) : content,
    };
    return { response };
  }

  const requestHandler = { handle, updateHttpClientConfig() {}, httpHandlerConfigs: () => ({}) };
  return { ...CLIENT_DEFAULTS, credentials: { ...SANDBOX_CREDENTIALS }, requestHandler };
}

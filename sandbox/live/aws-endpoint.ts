import { once } from 'node:events';
import { Agent, type IncomingMessage, request } from 'node:http';
import { devNull } from 'node:os';
import { buffer } from 'node:stream/consumers';
import dynalite from 'dynalite';
import { buildApp } from 'fauxqs';
import type { Aws } from '../aws/aws.ts';
import { type Credentials, SANDBOX_CREDENTIALS } from '../aws/sts.ts';
import { credentialScope } from '../aws/wire.ts';
import { LOOPBACK, listen, type Reply, serve } from './loopback.ts';
import { STORAGE_GUARDS } from './storage-guard.ts';

/** One loopback address for every AWS service. */
export interface AwsEndpoint {
  readonly url: string;
  /** For an SDK client in this process. By default it acts as the first account's administrator. */
  clientConfig(credentials?: Credentials): { endpoint: string; region: string; credentials: Credentials };
  /** For another process, whose SDK then finds nothing but this endpoint and these credentials. */
  environment(credentials?: Credentials, region?: string): Record<string, string>;
  stop(): Promise<void>;
}

const flatten = (headers: IncomingMessage['headers']): Record<string, string> =>
  Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, String(value)]));

/** dynalite serves DynamoDB, fauxqs serves SQS and S3, and the stand-ins serve the rest. */
export async function serveAws(aws: Aws): Promise<AwsEndpoint> {
  const tables = await listen(dynalite({ createTableMs: 0 }));
  const fauxqs = buildApp({ logger: false });
  const queuesAndBuckets = await fauxqs.listen({ host: LOOPBACK, port: 0 });
  const agent = new Agent({ keepAlive: true, timeout: 4000 });

  const forward = async (origin: string, { method, url, headers }: IncomingMessage, body: Buffer): Promise<Reply> => {
    const sent = request(`${origin}${url}`, { method, headers, agent }).end(body);
    const [response]: IncomingMessage[] = await once(sent, 'response');
    if (!response) throw new Error(`${origin} did not answer.`);
    const { connection: _, 'keep-alive': __, ...passed } = response.headers;
    return { status: response.statusCode ?? 500, headers: flatten(passed), body: await buffer(response) };
  };

  const tableCalls = new Set<Promise<Reply>>();
  const front = await serve((incoming, body) => {
    const { pathname: path, searchParams } = new URL(incoming.url ?? '/', `http://${LOOPBACK}`);
    const query = Object.fromEntries(searchParams);
    const call = { method: incoming.method ?? 'GET', path, query, headers: flatten(incoming.headers), body };
    const { service } = credentialScope(call);
    const guard = STORAGE_GUARDS[service];
    if (!guard) return aws.handle(call);
    const verdict = aws.handleWith(guard, call);
    if (verdict.status !== 200) return verdict;
    if (service !== 'dynamodb') return forward(queuesAndBuckets, incoming, body);
    const reply = forward(tables.url, incoming, body);
    tableCalls.add(reply);
    return reply.finally(() => tableCalls.delete(reply));
  });

  return {
    url: front.url,
    clientConfig: (credentials = SANDBOX_CREDENTIALS) => ({
      endpoint: front.url,
      region: aws.region,
      credentials: { ...credentials },
    }),
    environment: (credentials = SANDBOX_CREDENTIALS, region = aws.region) => ({
      AWS_ENDPOINT_URL: front.url,
      AWS_REGION: region,
      AWS_ACCESS_KEY_ID: credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
      AWS_SESSION_TOKEN: credentials.sessionToken ?? '',
      AWS_CONFIG_FILE: devNull,
      AWS_SHARED_CREDENTIALS_FILE: devNull,
      AWS_EC2_METADATA_DISABLED: 'true',
    }),
    async stop() {
      await front.close();
      // dynalite throws from a timer if its store closes under a call.
      await Promise.allSettled(tableCalls);
      agent.destroy();
      await Promise.all([tables.close(), fauxqs.close()]);
    },
  };
}

import { z } from 'zod';
import type { Call, Service } from '../aws/call.ts';
import { jsonError, targetOf } from '../aws/json-protocol.ts';
import type { AwsRequest } from '../aws/wire.ts';

const ALLOWED = { status: 200, headers: {}, body: '' };
const S3_VERBS: Readonly<Record<string, string>> = { GET: 'Get', HEAD: 'Get', PUT: 'Put', DELETE: 'Delete' };

const named = z.object({ TableName: z.string().default('*'), QueueUrl: z.string().default('*') });
const namesIn = ({ body }: AwsRequest) => named.parse(JSON.parse(body.toString()));

function guard(
  describe: (request: AwsRequest) => { operation: string; resource(call: Call): string },
  refusal: Pick<Service, 'deniedCode' | 'writeError'> = { deniedCode: 'AccessDeniedException', writeError: jsonError },
): Service {
  return {
    ...refusal,
    read(request) {
      const { operation, resource } = describe(request);
      return {
        operation,
        run(call) {
          call.authorize(resource(call));
          return ALLOWED;
        },
      };
    },
  };
}

/** The emulators know nothing of IAM. Each of these answers 200 if a request may go on to its emulator. */
export const STORAGE_GUARDS: Readonly<Record<string, Service>> = {
  dynamodb: guard((request) => ({
    operation: targetOf(request),
    resource: ({ region, caller }) =>
      `arn:aws:dynamodb:${region}:${caller.accountId}:table/${namesIn(request).TableName}`,
  })),
  sqs: guard((request) => ({
    operation: targetOf(request).replace(/Batch$/, ''),
    resource: ({ region }) => `arn:aws:sqs:${region}:${namesIn(request).QueueUrl.split('/').slice(-2).join(':')}`,
  })),
  s3: guard(
    ({ method, path }) => {
      const name = decodeURIComponent(path.replace(/^\/|\/$/g, ''));
      const onBucket = method === 'GET' ? 'ListBucket' : 'CreateBucket';
      const operation = name.includes('/') ? `${S3_VERBS[method]}Object` : onBucket;
      return { operation, resource: () => `arn:aws:s3:::${name}` };
    },
    {
      deniedCode: 'AccessDenied',
      writeError: ({ status, code, message }) => ({
        status,
        headers: { 'content-type': 'application/xml' },
        body: `<Error><Code>${code}</Code><Message>${message}</Message></Error>`,
      }),
    },
  ),
};

import { AwsError, notImplemented, type Service } from '../../aws/call.ts';
import type { AwsRequest, AwsResponse } from '../../aws/wire.ts';

const OPERATIONS: Readonly<Record<string, string>> = { GET: 'GetObject', PUT: 'PutObject' };

export const s3Operation = (method: string): string => OPERATIONS[method] ?? notImplemented(method);

/** Objects by path, which is `/<bucket>/<key>`. */
export class S3 {
  readonly objects = new Map<string, Buffer>();

  readonly service: Service = {
    deniedCode: 'AccessDenied',
    read: (request) => ({ operation: s3Operation(request.method), run: () => this.#serve(request) }),
    writeError: ({ code, message, status }) => ({
      status,
      headers: { 'content-type': 'application/xml' },
      body: `<Error><Code>${code}</Code><Message>${message}</Message></Error>`,
    }),
  };

  #serve({ method, path, body }: AwsRequest): AwsResponse {
    if (method === 'PUT') this.objects.set(path, Buffer.from(body));
    const bytes = this.objects.get(path);
    if (!bytes) throw new AwsError('NoSuchKey', 'There is no such key.', 404);
    return { status: 200, headers: {}, body: method === 'GET' ? bytes : '' };
  }
}

import { AwsError, notImplemented, type Service } from '../../aws/call.ts';
import type { AwsRequest, AwsResponse } from '../../aws/wire.ts';

const OPERATIONS: Readonly<Record<string, string>> = { GET: 'GetObject', PUT: 'PutObject', DELETE: 'DeleteObject' };

/** One bucket, with conditional reads and writes. */
export class S3 {
  readonly objects = new Map<string, { readonly bytes: Buffer; readonly etag: string }>();
  #writes = 0;

  readonly service: Service = {
    deniedCode: 'AccessDenied',
    read: (request) => ({
      operation: OPERATIONS[request.method] ?? notImplemented(request.method),
      run: () => this.#serve(request),
    }),
    writeError: ({ code, message, status }) => ({
      status,
      headers: { 'content-type': 'application/xml' },
      body: `<Error><Code>${code}</Code><Message>${message}</Message></Error>`,
    }),
  };

  #serve({ method, path, headers, body }: AwsRequest): AwsResponse {
    const object = this.objects.get(path);
    const [match, noneMatch] = [headers['if-match'], headers['if-none-match']];
    if (method === 'DELETE') {
      this.objects.delete(path);
      return { status: 204, headers: {}, body: '' };
    }
    if (!object && (method === 'GET' || match)) throw new AwsError('NoSuchKey', 'There is no such key.', 404);
    if ((match && match !== object?.etag) || (noneMatch === '*' && object)) {
      throw new AwsError('PreconditionFailed', 'A precondition does not hold.', 412);
    }
    if (object && method === 'GET') {
      const isUnchanged = noneMatch === object.etag;
      return { status: isUnchanged ? 304 : 200, headers: { etag: object.etag }, body: isUnchanged ? '' : object.bytes };
    }
    const etag = `"${++this.#writes}"`;
    this.objects.set(path, { bytes: Buffer.from(body), etag });
    return { status: 200, headers: { etag }, body: '' };
  }
}

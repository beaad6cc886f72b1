import { AwsError, notImplemented, type Service } from '../../aws/call.ts';
import type { AwsRequest, AwsResponse } from '../../aws/wire.ts';

const OPERATIONS: Readonly<Record<string, string>> = { GET: 'GetObject', PUT: 'PutObject' };

export const s3Operation = ({ method, query }: AwsRequest): string =>
  'list-type' in query ? 'ListObjectsV2' : (OPERATIONS[method] ?? notImplemented(method));

/** Objects by path, which is `/<bucket>/<key>`. */
export class S3 {
  readonly objects = new Map<string, Buffer>();

  readonly service: Service = {
    deniedCode: 'AccessDenied',
    read: (request) => ({
      operation: s3Operation(request),
      run: () => ('list-type' in request.query ? this.#list(request) : this.#serve(request)),
    }),
    writeError: ({ code, message, status }) => ({
      status,
      headers: { 'content-type': 'application/xml' },
      body: `<Error><Code>${code}</Code><Message>${message}</Message></Error>`,
    }),
  };

  /** Two keys on the first page, since S3 may give fewer than were asked for. */
  #list({ path, query }: AwsRequest): AwsResponse {
    const bucket = path.replace(/\/?$/, '/');
    const keys = [...this.objects.keys()]
      .filter((each) => each.startsWith(bucket + String(query.prefix ?? '')))
      .map((each) => each.slice(bucket.length))
      .sort()
      .filter((key) => key > String(query['continuation-token'] ?? ''));
    const size = 'continuation-token' in query ? 1000 : 2;
    const contents = keys.slice(0, size).map((key) => `<Contents><Key>${key}</Key></Contents>`);
    const more =
      keys.length > size
        ? `<IsTruncated>true</IsTruncated><NextContinuationToken>${keys[size - 1]}</NextContinuationToken>`
        : '';
    return {
      status: 200,
      headers: { 'content-type': 'application/xml' },
      body: `<ListBucketResult>${contents.join('')}${more}</ListBucketResult>`,
    };
  }

  #serve({ method, body, ...request }: AwsRequest): AwsResponse {
    const path = decodeURIComponent(request.path);
    if (method === 'PUT') this.objects.set(path, Buffer.from(body));
    const bytes = this.objects.get(path);
    if (!bytes) throw new AwsError('NoSuchKey', 'There is no such key.', 404);
    return { status: 200, headers: {}, body: method === 'GET' ? bytes : '' };
  }
}

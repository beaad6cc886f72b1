import { type AwsError, notImplemented, type Operations, type Service } from './call.ts';
import type { AwsRequest, AwsResponse } from './wire.ts';

const CONTENT_TYPE = { 'content-type': 'application/x-amz-json-1.1' };

export const jsonResponse = (value: object): AwsResponse => ({
  status: 200,
  headers: CONTENT_TYPE,
  body: JSON.stringify(value),
});

export const jsonError = ({ code, message, status }: AwsError): AwsResponse => ({
  status,
  headers: { ...CONTENT_TYPE, 'x-amzn-errortype': code },
  body: JSON.stringify({ __type: code, message }),
});

export const targetOf = ({ headers }: AwsRequest): string => headers['x-amz-target']?.split('.').at(-1) ?? '';

export const jsonService = (operations: Operations): Service => ({
  deniedCode: 'AccessDeniedException',
  read(request) {
    const operation = targetOf(request);
    const perform = operations[operation] ?? notImplemented(operation);
    // The SDK wrote this body from the very type that the operation declares.
    return { operation, run: (call) => jsonResponse(perform(JSON.parse(request.body.toString()) as never, call)) };
  },
  writeError: jsonError,
});

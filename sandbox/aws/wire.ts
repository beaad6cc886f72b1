/** An HTTP request to AWS, whichever way it travelled. */
export interface AwsRequest {
  readonly method: string;
  /** Without its query. */
  readonly path: string;
  readonly query: Readonly<Record<string, string>>;
  /** Names are in lower case. */
  readonly headers: Readonly<Record<string, string | undefined>>;
  readonly body: Buffer | string;
  /** In place of a form in the body, from a caller in this process that goes around the SDK. */
  readonly command?: { readonly operation: string; readonly input: object };
}

export interface AwsResponse {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Buffer | string;
  /** In place of XML in the body, for a request that came as a `command`. */
  readonly output?: unknown;
}

export interface CredentialScope {
  readonly accessKeyId: string;
  readonly region: string;
  readonly service: string;
}

/** Who signed a request, and for what. One endpoint can serve every service and region because this says which. */
export function credentialScope({ headers, query }: AwsRequest): CredentialScope {
  const credential = /Credential=([^,\s]+)/.exec(headers.authorization ?? '')?.[1] ?? query['X-Amz-Credential'] ?? '';
  const [accessKeyId = '', , region = '', service = ''] = credential.split('/');
  return { accessKeyId, region, service };
}

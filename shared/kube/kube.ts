import { z } from 'zod';
import type { Kind, KubeObject } from '../model/kinds.ts';

export interface KubeRequest {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** With its query. */
  readonly path: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
  readonly signal?: AbortSignal;
}

export interface KubeResponse {
  readonly status: number;
  /** Names are in lower case. */
  readonly headers: Readonly<Record<string, string | undefined>>;
  /** Decompressed text, in pieces that may end mid-line. */
  readonly body: AsyncIterable<string>;
}

/** One authenticated connection to one API server. */
export type KubeTransport = (request: KubeRequest) => Promise<KubeResponse>;

export interface Named {
  readonly name: string;
  readonly namespace?: string;
}

/** An object as it was read. A write through it fails if the object has changed since. */
export interface Versioned extends Named {
  readonly resourceVersion: string;
}

export interface ListOptions {
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
}

export interface DeleteOptions {
  readonly uid: string;
  readonly resourceVersion?: string;
  readonly gracePeriodSeconds?: number;
}

/** `conflict` and `gone` are the usual results of a race, so they are values. Every other failure throws. */
export type Written =
  { readonly outcome: 'written'; readonly object: KubeObject } | { readonly outcome: 'conflict' | 'gone' };

export type Eviction =
  | { readonly outcome: 'evicted' | 'gone' }
  | { readonly outcome: 'blocked' | 'misconfigured'; readonly message: string };

export interface Kube {
  /** Undefined only when the server says that this very object does not exist. */
  get(kind: Kind, object: Named): Promise<KubeObject | undefined>;
  /** Every page, or it throws. Items carry their kind and apiVersion, and no managed fields. */
  list(kind: Kind, options?: ListOptions): Promise<KubeObject[]>;
  /** `conflict` means that the name is taken. */
  create(kind: Kind, object: KubeObject): Promise<Written>;
  /** A JSON merge patch. */
  patch(kind: Kind, object: Versioned, patch: object, subresource?: 'status' | 'scale'): Promise<Written>;
  /** Server-side apply. */
  apply(kind: Kind, object: KubeObject): Promise<KubeObject>;
  delete(kind: Kind, object: Named, options: DeleteOptions): Promise<'deleted' | 'conflict' | 'gone'>;
  evict(pod: Named & { readonly uid: string }): Promise<Eviction>;
}

/** The API server refused a request, or (with no status) never answered it. */
export class KubeError extends Error {
  override readonly name = 'KubeError';
  readonly status: number | undefined;
  readonly retryAfterMs: number | undefined;

  constructor(message: string, details: { status?: number; retryAfterMs?: number; cause?: unknown } = {}) {
    super(message, details.cause === undefined ? undefined : { cause: details.cause });
    this.status = details.status;
    this.retryAfterMs = details.retryAfterMs;
  }
}

export const hasStatus = (error: unknown, status: number): boolean =>
  error instanceof KubeError && error.status === status;

/** Whether the fault lies with the server or the way to it, and not with one request. */
export const isOutage = (error: unknown): boolean =>
  error instanceof KubeError && (error.status === undefined || error.status === 401 || error.status >= 500);

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const kubeStatus = z.object({
  code: z.number().optional(),
  message: z.string().default(''),
  details: z
    .object({ name: z.string().optional(), causes: z.array(z.object({ reason: z.string().optional() })).optional() })
    .optional(),
});
export type KubeStatus = z.infer<typeof kubeStatus>;

/** Proxies and the fairness filter answer in plain text. */
export function statusOf(body: string): KubeStatus {
  try {
    return kubeStatus.parse(JSON.parse(body));
  } catch {
    return { message: body.trim().slice(0, 200) };
  }
}

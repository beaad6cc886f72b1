import { z } from 'zod';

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

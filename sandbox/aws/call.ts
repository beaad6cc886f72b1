import type { Clock } from '../../shared/platform/clock.ts';
import type { RequestContext } from './policy.ts';
import type { AwsRequest, AwsResponse } from './wire.ts';

/** What a service answers in place of a result. Any other throw is a bug in the stand-in. */
export class AwsError extends Error {
  override readonly name = 'AwsError';
  readonly code: string;
  readonly status: number;

  constructor(code: string, message: string, status = 400) {
    super(message);
    this.code = code;
    this.status = status;
  }
}

/** Without a role, it is the account's administrator. */
export interface Principal {
  readonly accountId: string;
  readonly role?: { readonly name: string; readonly id: string; readonly sessionName: string };
}

export interface Call {
  /** As IAM names it: `ec2:CreateFleet`. */
  readonly action: string;
  readonly caller: Principal;
  readonly region: string;
  /** Throws unless the caller may take the action, by default this call's, on the resource. */
  authorize(resource: string, context?: RequestContext, action?: string): void;
}

/** One service in one account and region. */
export interface Service {
  /** What it calls a refusal by IAM. */
  readonly deniedCode: string;
  /** The operation that a request asks for, and how to carry it out. */
  read(request: AwsRequest): { readonly operation: string; run(call: Call): AwsResponse };
  writeError(error: AwsError): AwsResponse;
}

/** What every stand-in is given. */
export interface Place {
  readonly accountId: string;
  readonly region: string;
  readonly clock: Clock;
  /** Hexadecimal, unique across accounts, and the same from run to run. */
  newId(length: number): string;
  /** Runs `work` later, unless the stand-ins have been stopped. */
  after(delayMs: number, work: () => void): void;
}

export type Operations = Readonly<Record<string, (input: never, call: Call) => object>>;

export const arnIn = ({ region, accountId }: Place, service: string, resource: string): string =>
  `arn:aws:${service}:${region}:${accountId}:${resource}`;

export function notImplemented(operation: string): never {
  throw new AwsError('InvalidAction', `The sandbox has no stand-in for ${operation}.`);
}

/** One page of a list, and the token for the next. */
export function pageOf<Item>(
  items: readonly Item[],
  { NextToken, MaxResults }: { NextToken?: string; MaxResults?: number },
  defaultSize = 1000,
): { items: Item[]; NextToken?: string } {
  const start = Number(NextToken || 0);
  const end = start + (MaxResults ?? defaultSize);
  return { items: items.slice(start, end), NextToken: end < items.length ? String(end) : undefined };
}

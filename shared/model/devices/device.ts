import { z } from 'zod';

const attribute = z.object({ string: z.string(), int: z.number(), bool: z.boolean(), version: z.string() }).partial();

/** As a ResourceSlice has them. A name with no domain is in its driver's. */
export const deviceFacts = z.object({
  attributes: z.record(z.string(), attribute).default({}),
  capacity: z.record(z.string(), z.object({ value: z.coerce.string() })).default({}),
});

export const device = deviceFacts.extend({
  driver: z.string(),
  /** Partitions of one card draw on the same counters. Each is given as a share of all that there is. */
  counterShares: z.record(z.string(), z.number()).optional(),
  /** A claim holds it, or a taint keeps claims off it. */
  isTaken: z.boolean().optional(),
});
export type Device = z.infer<typeof device>;

/** One way to meet a request. */
export interface DeviceAlternative {
  /** As a constraint names it: `request`, or `request/alternative`. */
  readonly name: string;
  readonly className: string;
  /** CEL, its class's included. */
  readonly selectors: readonly string[];
  readonly count: number | 'All';
  /** It only watches its devices, and takes none. */
  readonly isAdmin?: boolean;
}

/** A ResourceClaim that is yet to be allocated, with its classes filled in. */
export interface DeviceClaim {
  /** `ResourceClaimTemplate gpu`. */
  readonly title: string;
  /** Each request's alternatives, the most wanted first. */
  readonly requests: readonly (readonly DeviceAlternative[])[];
  /** The devices of these requests, or of all if none is named, must agree on the attribute. */
  readonly constraints: readonly { readonly requests: readonly string[]; readonly attribute: string }[];
  /** Set if several pods name it, and so share one allocation. */
  readonly sharedAs?: string;
  /** It stands for an extended resource, which a device plugin serves on a node that has no such device. */
  readonly isExtendedResource?: boolean;
  /** Why no node could meet it, as the rest of a sentence that begins with its title. */
  readonly problem?: string;
}

/** Each driver's devices come from the first list that has any of them. */
export const layeredDevices = (...lists: readonly (readonly Device[] | undefined)[]): Device[] =>
  lists.flatMap((list = [], index) =>
    list.filter(
      ({ driver }) => !lists.slice(0, index).some((earlier) => earlier?.some((each) => each.driver === driver)),
    ),
  );

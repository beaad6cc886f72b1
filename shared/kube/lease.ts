import { z } from 'zod';
import { stringMap } from '../model/api/metadata.ts';
import { KIND } from '../model/kinds.ts';
import { type EpochMs, SECOND_MS } from '../model/time.ts';
import type { Kube, Named } from './kube.ts';

export const lease = z.object({
  metadata: z.object({
    name: z.string(),
    namespace: z.string(),
    resourceVersion: z.string(),
    annotations: stringMap.default({}),
  }),
  spec: z
    .object({
      holderIdentity: z.string().nullish(),
      leaseDurationSeconds: z.number().nullish(),
      renewTime: z.string().nullish(),
    })
    .prefault({}),
});
export type Lease = z.infer<typeof lease>;

/** The API server wants exactly six fractional digits. */
export const toMicroTime = (at: EpochMs): string => new Date(at).toISOString().replace('Z', '000Z');

const renewedAt = ({ spec }: Lease): EpochMs => (spec.renewTime ? Date.parse(spec.renewTime) : 0);

export const isLive = (held: Lease, now: EpochMs): boolean =>
  !!held.spec.holderIdentity && renewedAt(held) + (held.spec.leaseDurationSeconds ?? 0) * SECOND_MS > now;

export async function getLease(kube: Kube, name: Named): Promise<Lease | undefined> {
  const object = await kube.get(KIND.lease, name);
  return object && lease.parse(object);
}

export interface Bid extends Named {
  readonly identity: string;
  readonly now: EpochMs;
  readonly durationMs: number;
  readonly renewAfterMs: number;
  readonly annotations?: Readonly<Record<string, string>>;
}

/** Takes a Lease that is free, or renews the bidder's own. Gives whoever holds it afterwards. */
export async function holdLease(kube: Kube, before: Lease | undefined, bid: Bid): Promise<string> {
  const { name, namespace, identity, now, annotations } = bid;
  const holder = before && isLive(before, now) ? before.spec.holderIdentity : undefined;
  if (holder && holder !== identity) return holder;
  if (before && holder && now - renewedAt(before) < bid.renewAfterMs) return identity;

  const spec = {
    holderIdentity: identity,
    leaseDurationSeconds: bid.durationMs / SECOND_MS,
    renewTime: toMicroTime(now),
    ...(!holder && { acquireTime: toMicroTime(now) }),
  };
  const { outcome } = before
    ? await kube.patch(KIND.lease, before.metadata, { metadata: { annotations }, spec })
    : await kube.create(KIND.lease, { metadata: { name, namespace, annotations }, spec });
  return outcome === 'written' ? identity : holdLease(kube, await getLease(kube, bid), bid);
}

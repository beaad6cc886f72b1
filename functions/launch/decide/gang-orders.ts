import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import { once } from '../../../shared/model/memo.ts';
import { createdAtOf, isDeleting } from '../../../shared/model/records/claims.ts';
import { GANG } from '../../../shared/model/records/gang.ts';
import { type EpochMs, SECOND_MS } from '../../../shared/model/time.ts';
import type { Order } from './orders.ts';

/** How long a purchase's first claims wait for the rest to be written. Provision may have died between two of them. */
const WRITTEN_WITHIN_MS = 10 * SECOND_MS;

export function purchaseKeyOf(claim: NodeClaim): string | undefined {
  const purchase = GANG.read(claim);
  return purchase && `${purchase.gang} ${purchase.at}`;
}

/**
 * Gives each of a gang's orders the fewest machines that are of any use. Of gangs that need several, one is ordered in a
 * pass, or two could each get a part of what there is.
 */
export function withGangMinimums(
  orders: readonly Order[],
  claims: readonly NodeClaim[],
  now: EpochMs,
): { orders: Order[]; lookAgainAt?: EpochMs } {
  const purchases = once(() =>
    Map.groupBy(
      claims.filter((claim) => !isDeleting(claim)),
      purchaseKeyOf,
    ),
  );
  const ageOf = ({ claims: [claim] }: Order) => (claim && GANG.read(claim)?.at) ?? 0;
  let turn: string | undefined;
  const due = orders
    .toSorted((a, b) => ageOf(a) - ageOf(b))
    .flatMap((order) => {
      const [claim] = order.claims;
      const needed = (claim && GANG.read(claim)?.needed) ?? 0;
      if (!claim || needed < 2) return order;
      const key = purchaseKeyOf(claim);
      const all = purchases().get(key)?.length ?? 0;
      if (!order.replay) {
        if (all < needed && now < createdAtOf(claim) + WRITTEN_WITHIN_MS) return [];
        turn ??= key;
        if (key !== turn) return [];
      }
      const count = order.replay?.count ?? order.claims.length;
      return { ...order, least: Math.min(count, needed - (all - count)) };
    });
  return { orders: due, lookAgainAt: due.length < orders.length ? now + SECOND_MS : undefined };
}

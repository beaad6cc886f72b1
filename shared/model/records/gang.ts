import { z } from 'zod';
import { type ClaimRecord, claimRecord, recordedTime } from './claims.ts';

const gangPurchase = z.object({
  /** A `gangKeyOf`. */
  gang: z.string(),
  /** When it was planned. Claims that agree in both are one purchase. */
  at: recordedTime,
  /** How many of the purchase's claims must have a machine for the gang to start. */
  needed: z.int(),
});
export type GangPurchase = z.output<typeof gangPurchase>;

export const GANG: ClaimRecord<GangPurchase> = claimRecord('joiner.sh/gang', gangPurchase);

import { z } from 'zod';

const object = z.object({ bucket: z.string(), key: z.string() });

/** The parameter that says where the list is. */
export const listLocation = z.object({
  version: z.literal(1),
  /** Where the deploy put it, beside the functions' bundles. */
  source: object,
  /** Where the functions keep it, since a bucket of bundles may be emptied once a deploy is over. */
  copy: object,
  sha256: z.string(),
});
export type ListLocation = z.infer<typeof listLocation>;

/** The configs of the clusters that have no parameter of their own. Each is parsed alone, so a bad one stalls no other. */
export const clusterList = z.object({ version: z.literal(1), clusters: z.array(z.unknown()) });

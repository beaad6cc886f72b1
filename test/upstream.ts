import { fileURLToPath } from 'node:url';

/** Other projects' files, kept beside the checkout. Tests that use them are skipped where they are absent. */
export const UPSTREAM = fileURLToPath(new URL('../../shared/upstream', import.meta.url));

/** EC2's own descriptions and offerings, and the Spot Instance Advisor's figures. */
export const MARKET = fileURLToPath(new URL('../../shared/data/market', import.meta.url));

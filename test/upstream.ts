import { fileURLToPath } from 'node:url';

/** Other projects' files, kept beside the checkout. Tests that use them are skipped where they are absent. */
export const UPSTREAM = fileURLToPath(new URL('../../shared/upstream', import.meta.url));

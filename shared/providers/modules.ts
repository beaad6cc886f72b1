import type { ConnectProvider } from './provider.ts';
import { PROVIDERS } from './registry.ts';

/**
 * In the order of `PROVIDERS`. Loaded by name, so that the registry stays pure and a function that needs only kinds
 * carries no SDK. A function's bundle has static imports in place of this file.
 */
export const PROVIDER_MODULES: Promise<{ connect: ConnectProvider }[]> = Promise.all(
  PROVIDERS.map(({ folder }) => import(`./${folder}/provider.ts`)),
);

import type { ServerContents } from '../../shared/deployment/manifest.ts';

/** What the management cluster holds in each layout. */
export const LAYOUTS = {
  single: [],
  hub: ['clusterApi'],
  'hub-with-pools': ['pools', 'clusterApi'],
} as const satisfies Record<string, readonly ServerContents[]>;
export type Layout = keyof typeof LAYOUTS;

/** What is left for the workload cluster. */
export const outsideHub = (inHub: readonly ServerContents[]): ServerContents[] =>
  (['nodes', 'pools', 'clusterApi'] as const).filter((holding) => !inHub.includes(holding));

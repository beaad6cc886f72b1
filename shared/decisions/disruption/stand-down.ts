import type { Hold } from './kept.ts';

/** Why Joiner removes no node from this cluster of its own accord. */
export function standDownOf({ mode, paused }: { readonly mode: string; readonly paused: boolean }): Hold | undefined {
  if (paused) {
    const holder = { kind: 'ConfigMap', namespace: 'joiner-system', name: 'joiner' };
    return { code: 'Paused', reason: 'Joiner is paused in this cluster.', holder };
  }
  if (mode !== 'provision-only') return undefined;
  return { code: 'ProvisionOnly', reason: 'This cluster is in provision-only mode.' };
}

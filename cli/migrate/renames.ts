import { formatPath, isRecord } from '../../shared/model/kubernetes/parse.ts';
import { DO_NOT_DISRUPT, LABEL, LEGACY_ANNOTATIONS } from '../../shared/model/labels.ts';
import type { Context } from './conversion.ts';

const PROVISIONER_LABEL = 'karpenter.sh/provisioner-name';
const LABEL_MAPS = ['nodeSelector', 'matchLabels'];

/**
 * A copy of any object with the old annotations and the old pool label under their v1 names.
 * It looks everywhere, so it also reaches the pod templates of kinds that Joiner does not know.
 */
export function withRenames(value: unknown, context: Context, path: readonly (string | number)[] = []): unknown {
  if (Array.isArray(value)) return value.map((item, index) => withRenames(item, context, [...path, index]));
  if (!isRecord(value)) return value;
  const renamed = (at: string, to: string): string => {
    context.changed(formatPath([...path, at]), `It is now ${to}.`);
    return to;
  };
  const parent = String(path.at(-1));
  const entries = Object.entries(value).flatMap(([key, inner]): [string, unknown][] => {
    if (parent === 'annotations' && LEGACY_ANNOTATIONS.includes(key)) {
      const wider = key.endsWith('consolidate') ? ', which also holds the node against drift' : '';
      context.changed(
        formatPath([...path, key]),
        `It is now ${DO_NOT_DISRUPT}${wider}. It no longer stops a node from expiring.`,
      );
      return DO_NOT_DISRUPT in value ? [] : [[DO_NOT_DISRUPT, String(inner)]];
    }
    if (key === PROVISIONER_LABEL && LABEL_MAPS.includes(parent)) return [[renamed(key, LABEL.nodePool), inner]];
    if (inner === PROVISIONER_LABEL && (key === 'key' || key === 'topologyKey'))
      return [[key, renamed(key, LABEL.nodePool)]];
    return [[key, withRenames(inner, context, [...path, key])]];
  });
  return Object.fromEntries(entries);
}

import type { Device } from '../../model/devices/device.ts';
import { LABEL, LABEL_ALIASES, type Labels } from '../../model/labels.ts';
import { NODE_NAME_FIELD, type PodShape } from '../../model/pod.ts';
import { allows, type Selector } from '../../model/requirements.ts';
import { type Taint, type Toleration, tolerates } from '../../model/taints.ts';

/** What a pod's rules can see of a node, whether it runs, boots or is only for sale. */
export interface NodeLike {
  /** Small and unique within one planner, so that verdicts can be kept in arrays. */
  readonly id: number;
  /** Those that will still be there once it has started. */
  readonly taints: readonly Taint[];
  /** Daemon pods that will run on it and are not bound yet. */
  readonly daemons: readonly PodShape[];
  /** For a claim that has not launched: each node that it may turn out to be. */
  readonly outcomes?: readonly NodeLike[];
  /** As an offering's, for a node that may never join. */
  readonly failing?: number;
  /** What its drivers publish, or will. */
  readonly devices?: readonly Device[];
  label(key: string): string | undefined;
}

export type Labelled = Pick<NodeLike, 'label'>;

/** The name of a node that has none yet. No selector can hold it, as it is no valid label value. */
export const UNNAMED = '(new node)';

export const modernKey = (key: string): string => LABEL_ALIASES[key] ?? key;

/** Looks through `layers` in order, then under the key's modern name. */
export function layeredLabels(layers: readonly Labels[], name: string): Labelled['label'] {
  const find = (key: string) => {
    for (const layer of layers) if (Object.hasOwn(layer, key)) return layer[key];
    return key === LABEL.hostname || key === NODE_NAME_FIELD ? name : undefined;
  };
  return (key) => find(key) ?? (key in LABEL_ALIASES ? find(modernKey(key)) : undefined);
}

export const meets = (node: Labelled, selector: Selector): boolean =>
  selector.every((requirement) => allows(requirement, node.label(requirement.key)));

/** The first of some ORed terms that the node meets, or -1. Absent terms allow every node; an empty term, none. */
export const firstTermMet = (node: Labelled, terms: readonly Selector[] | undefined): number =>
  terms ? terms.findIndex((term) => term.length > 0 && meets(node, term)) : 0;

export const meetsNodeAffinity = (node: Labelled, shape: PodShape): boolean =>
  meets(node, shape.nodeSelector) && firstTermMet(node, shape.nodeTerms) >= 0;

export const untoleratedTaint = (taints: readonly Taint[], tolerations: readonly Toleration[]): Taint | undefined =>
  taints.find((taint) => taint.effect !== 'PreferNoSchedule' && !tolerates(tolerations, taint));

/** A label that follows from the instance type alone. */
export const isTypeKey = (key: string): boolean => /\/(instance-[\w-]+|arch|os)$/.test(key);

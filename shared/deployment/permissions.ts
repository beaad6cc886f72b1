import type { Kind } from '../model/kinds.ts';
import type { FunctionName } from './functions.ts';

type Conditions = Record<string, Record<string, string | readonly string[]>>;

export interface Permission {
  /** Absent means every function. */
  readonly to?: readonly FunctionName[];
  readonly actions: readonly string[];
  readonly resources: readonly string[];
  readonly conditions?: Conditions;
}

/** One cluster's machines in one AWS account, and what `joiner.yaml` lets them use. */
export interface PermissionScope {
  readonly partition: string;
  readonly account: string;
  readonly region: string;
  readonly clusterName: string;
  readonly nodeRoles: readonly string[];
  readonly imageParameters: readonly string[];
  readonly kmsKeys: readonly string[];
  readonly kopsStateStore?: string;
}

export const READ = ['get', 'list', 'watch'];

export interface PolicyRule {
  readonly apiGroups: readonly string[];
  readonly resources: readonly string[];
  readonly verbs: readonly string[];
  readonly resourceNames?: readonly string[];
}

/** One rule for each API group among `kinds`. */
export function allow(verbs: readonly string[], kinds: readonly Kind[], subresource?: string): PolicyRule[] {
  return [...new Set(kinds.map(({ group }) => group))].map((group) => ({
    apiGroups: [group],
    resources: kinds
      .filter((kind) => kind.group === group)
      .map(({ plural }) => (subresource ? `${plural}/${subresource}` : plural)),
    verbs,
  }));
}

export const only = (resourceNames: readonly string[], rules: PolicyRule[]): PolicyRule[] =>
  resourceNames.length === 0 ? [] : rules.map((rule) => ({ ...rule, resourceNames }));

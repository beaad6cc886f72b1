import type { V1PolicyRule, V1RoleRef } from '@kubernetes/client-node';
import type { Stored, Wire } from './objects.ts';
import type { Route } from './route.ts';
import type { ObjectStore } from './store.ts';

type Role = Stored<{ rules?: V1PolicyRule[] }>;
type Binding = Stored<{ roleRef: V1RoleRef; subjects?: { kind: string; name: string }[] }>;

const among = (allowed: readonly string[] | undefined, value: string): boolean =>
  allowed !== undefined && (allowed.includes(value) || allowed.includes('*'));

function grants(rule: Wire<V1PolicyRule>, { verb, group, plural, subresource, name, query }: Route): boolean {
  const named = name ?? /^metadata\.name=([^,]+)$/.exec(query.get('fieldSelector') ?? '')?.[1] ?? '';
  return (
    among(rule.verbs, verb) &&
    among(rule.apiGroups, group) &&
    among(rule.resources, subresource ? `${plural}/${subresource}` : plural) &&
    (!rule.resourceNames?.length || rule.resourceNames.includes(named))
  );
}

/** Whether the roles and bindings in the store let a member of `group` make this request. */
export function mayDo(store: ObjectStore, group: string, route: Route): boolean {
  const table = (plural: string) => store.find({ group: 'rbac.authorization.k8s.io', plural });
  const local = table('rolebindings')
    ?.list()
    .filter(({ metadata }) => metadata.namespace === route.namespace);
  const bindings = [...(table('clusterrolebindings')?.list() ?? []), ...(local ?? [])] as Binding[];
  return bindings.some(({ roleRef, subjects, metadata: { namespace } }) => {
    if (!subjects?.some(({ kind, name }) => kind === 'Group' && name === group)) return false;
    const role = table(`${roleRef.kind.toLowerCase()}s`)?.get({ name: roleRef.name, namespace }) as Role | undefined;
    return role?.rules?.some((rule) => grants(rule, route));
  });
}

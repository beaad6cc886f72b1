import pMap from 'p-map';
import { z } from 'zod';
import { rbac } from '../../shared/config/manifests/rbac.ts';
import { JOINER_GROUP } from '../../shared/deployment/manifest.ts';
import { apiVersionOf, type Kind } from '../../shared/model/kinds.ts';
import { type Check, type DoctorContext, error, someOf } from './finding.ts';

const REVIEW: Kind = {
  group: 'authorization.k8s.io',
  version: 'v1',
  kind: 'SubjectAccessReview',
  plural: 'subjectaccessreviews',
  namespaced: false,
};

const names = z.array(z.string());
const role = z.object({
  metadata: z.object({ namespace: z.string().optional() }),
  rules: z.array(z.object({ apiGroups: names, resources: names, verbs: names, resourceNames: names.optional() })),
});
const binding = z.object({
  subjects: z.array(z.object({ kind: z.string(), name: z.string(), namespace: z.string().optional() })),
});
const verdict = z.object({ status: z.object({ allowed: z.boolean() }) });

const BINDING: Kind = {
  ...REVIEW,
  group: 'rbac.authorization.k8s.io',
  kind: 'ClusterRoleBinding',
  plural: 'clusterrolebindings',
};

/** Every request that Joiner's own roles allow. */
function needsOf({ config }: DoctorContext) {
  const holds = config?.cluster.poolsKubeconfig ? (['nodes'] as const) : undefined;
  return rbac({ holds }).flatMap((manifest) => {
    const { metadata, rules = [] } = role.safeParse(manifest).data ?? {};
    return rules.flatMap(({ apiGroups: [group], resources, verbs, resourceNames: [name] = [] }) =>
      resources.flatMap((path) => {
        const [resource, subresource] = path.split('/');
        return verbs.map((verb) => ({ verb, group, resource, subresource, name, namespace: metadata?.namespace }));
      }),
    );
  });
}

/** Whoever the installed binding names, since a pod that runs Joiner goes by a service account. */
async function identityOf({ kube }: DoctorContext): Promise<{ user: string; groups: string[] }> {
  const [subject] = binding.safeParse(await kube.get(BINDING, { name: 'joiner-nodes' })).data?.subjects ?? [];
  const { kind = 'Group', name = JOINER_GROUP, namespace } = subject ?? {};
  if (kind === 'Group') return { user: 'joiner-doctor', groups: [name] };
  return { user: kind === 'User' ? name : `system:serviceaccount:${namespace}:${name}`, groups: [] };
}

/** Asks the API server's own authorizer, so any way of granting a right counts. */
export const checkRbac: Check = async (context) => {
  const identity = await identityOf(context);
  const refusals = await pMap(
    needsOf(context),
    async (resourceAttributes) => {
      const spec = { ...identity, resourceAttributes };
      const review = { apiVersion: apiVersionOf(REVIEW), kind: REVIEW.kind, metadata: {}, spec };
      const answer = await context.kube.create(REVIEW, review);
      if (answer.outcome === 'written' && verdict.parse(answer.object).status.allowed) return [];
      const { verb, resource, subresource } = resourceAttributes;
      return `${verb} ${resource}${subresource ? `/${subresource}` : ''}`;
    },
    { concurrency: 8 },
  );
  const refused = refusals.flat();
  if (refused.length === 0) return [];
  return [
    error('PermissionMissing', {
      where: identity.groups[0] ? `Group ${identity.groups[0]}` : `User ${identity.user}`,
      problem: `It may not ${someOf(refused)}.`,
      fix: 'Deploy the stack again, or apply the roles that "joiner manifests" prints.',
    }),
  ];
};

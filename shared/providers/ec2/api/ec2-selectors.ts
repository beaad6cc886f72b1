import { z } from 'zod';
import { stringMap } from '../../../model/api/metadata.ts';
import { celList, celSetsAny, countSet, type Rule, withRules } from '../../../model/api/rule.ts';

/** The families that an alias can name, and the `amiFamily` that each implies. */
export const ALIAS_FAMILIES = {
  al2: 'AL2',
  al2023: 'AL2023',
  bottlerocket: 'Bottlerocket',
  windows2019: 'Windows2019',
  windows2022: 'Windows2022',
  windows2025: 'Windows2025',
} as const;

const ALIASES = Object.keys(ALIAS_FAMILIES);
const MAX_TERMS = 30;

const tags = withRules(stringMap, [
  {
    cel: "!self.exists(key, size(key) == 0 || self[key] == '')",
    holds: (self) => Object.entries(self).every(([key, value]) => key && value),
    problem: 'A tag has an empty key or value.',
    fix: 'Write "*" to match any value.',
  },
])
  .meta({ maxProperties: 20, description: 'All must match. A value of * matches any.' })
  .optional();

const resourceId = (prefix: string, anchored: boolean): z.ZodString =>
  z
    .string()
    .regex(
      new RegExp(anchored ? `^${prefix}-[a-z0-9]+$` : `${prefix}-[a-z0-9]+`),
      `Write an id such as "${prefix}-0123456789abcdef0".`,
    );

const selectsBy = <Term extends object>(...fields: (keyof Term & string)[]): Rule<Term> => ({
  cel: celSetsAny('self', fields),
  holds: (term) => countSet(term, fields) > 0,
  problem: 'The term selects by nothing.',
  fix: `Give one of ${fields.join(', ')}.`,
});

const standsAlone = <Term extends object>(field: keyof Term & string, others: (keyof Term & string)[]): Rule<Term> => ({
  cel: `!(has(self.${field}) && ${celSetsAny('self', others)})`,
  holds: (term) => term[field] === undefined || countSet(term, others) === 0,
  problem: `${field} cannot share a term with ${others.join(', ')}.`,
  fix: `Give ${field} a term of its own.`,
});

/** Karpenter's CRD refuses such a list only when every term is at fault, and whatever it accepts must apply here. */
function inSomeTerm<Term>({ cel, holds, ...text }: Rule<Term>): Rule<Term[]> {
  return {
    ...text,
    cel: `self.exists(term, ${cel.replaceAll('self.', 'term.')})`,
    holds: (terms) => terms.length === 0 || terms.some((term) => holds?.(term)),
  };
}

const alias = withRules(z.string().max(30), [
  {
    cel: `self.matches('^(${ALIASES.join('|')})@.')`,
    holds: (text) => ALIASES.some((family) => text.startsWith(`${family}@`) && text !== `${family}@`),
    problem: 'An alias is a family, then "@", then a version.',
    fix: `Write one such as "al2023@latest"; the families are ${ALIASES.join(', ')}.`,
  },
  {
    cel: "!self.startsWith('windows') || self.matches('^[^@]*@latest(@|$)')",
    holds: (text) => !text.startsWith('windows') || text.split('@')[1] === 'latest',
    problem: 'A Windows alias cannot be pinned to a version.',
    fix: 'Write "@latest", or select the image by id.',
  },
]);

const amiTerm = z.object({
  alias: alias.optional().describe('An EKS-optimized image, as family@version or family@latest.'),
  id: resourceId('ami', false).optional(),
  name: z.string().optional(),
  owner: z.string().optional().describe('An account id, self or amazon. With a name, the default is self and amazon.'),
  ssmParameter: z.string().optional().describe('A parameter that holds an image id.'),
  tags,
});
export type AmiSelectorTerm = z.infer<typeof amiTerm>;

export const amiSelectorTerms = withRules(
  z
    .array(
      withRules(amiTerm, [
        selectsBy('alias', 'id', 'name', 'tags', 'ssmParameter'),
        standsAlone('id', ['alias', 'name', 'owner', 'tags']),
        standsAlone('alias', ['name', 'owner', 'tags']),
      ]),
    )
    .min(1)
    .max(MAX_TERMS),
  [
    {
      cel: 'size(self) == 1 || self.all(term, !has(term.alias))',
      holds: (terms) => terms.length === 1 || terms.every((term) => term.alias === undefined),
      problem: 'An alias cannot be combined with other terms.',
      fix: 'Keep the alias alone, or select every image another way.',
    },
  ],
).describe('The images to boot. The newest that suits an instance type is used.');

const subnetTerm = z.object({ id: resourceId('subnet', false).optional(), tags });
export type SubnetSelectorTerm = z.infer<typeof subnetTerm>;

export const subnetSelectorTerms = withRules(
  z
    .array(withRules(subnetTerm, [selectsBy('id', 'tags')]))
    .min(1)
    .max(MAX_TERMS),
  [inSomeTerm(standsAlone<SubnetSelectorTerm>('id', ['tags']))],
).describe('The subnets to launch in, which decide the zones.');

const securityGroupTerm = z.object({ id: resourceId('sg', false).optional(), name: z.string().optional(), tags });
export type SecurityGroupSelectorTerm = z.infer<typeof securityGroupTerm>;

export const securityGroupSelectorTerms = withRules(
  z
    .array(withRules(securityGroupTerm, [selectsBy('id', 'name', 'tags')]))
    .min(1)
    .max(MAX_TERMS),
  [
    inSomeTerm(standsAlone<SecurityGroupSelectorTerm>('id', ['name', 'tags'])),
    inSomeTerm(standsAlone<SecurityGroupSelectorTerm>('name', ['id', 'tags'])),
  ],
).describe('Every security group that matches is attached.');

export const accountId = z.string().regex(/^[0-9]{12}$/, 'Write the twelve digits of an account id, in quotes.');
export const reservationId = resourceId('cr', true);
export const instanceMatchCriteria = z.enum(['open', 'targeted']);

const reservationTerm = z.object({
  id: reservationId.optional(),
  ownerID: accountId.optional(),
  instanceMatchCriteria: instanceMatchCriteria.optional(),
  tags,
});
export type CapacityReservationSelectorTerm = z.infer<typeof reservationTerm>;

export const capacityReservationSelectorTerms = withRules(
  z
    .array(withRules(reservationTerm, [selectsBy('id', 'tags', 'instanceMatchCriteria')]))
    .min(1)
    .max(MAX_TERMS),
  [inSomeTerm(standsAlone<CapacityReservationSelectorTerm>('id', ['tags', 'ownerID', 'instanceMatchCriteria']))],
).describe('Reservations to offer as capacity type reserved.');

export const placementGroupSelector = withRules(
  z.object({ id: resourceId('pg', true).optional(), name: z.string().min(1).optional() }),
  [selectsBy('id', 'name'), standsAlone('id', ['name'])],
).describe('The placement group to launch into.');

/** Keys that say whose an instance is. */
const OWNERSHIP_TAGS = [
  '',
  'eks:eks-cluster-name',
  'karpenter.sh/nodepool',
  'karpenter.sh/nodeclaim',
  'karpenter.k8s.aws/ec2nodeclass',
];
const CLUSTER_TAG = 'kubernetes.io/cluster';

export const isOwnershipTag = (key: string): boolean => OWNERSHIP_TAGS.includes(key) || key.startsWith(CLUSTER_TAG);

export const instanceTags = withRules(stringMap, [
  {
    cel: `!${celList(OWNERSHIP_TAGS)}.exists(key, key in self) && !self.exists(key, key.startsWith('${CLUSTER_TAG}'))`,
    holds: (self) => !Object.keys(self).some(isOwnershipTag),
    problem: 'A tag key is empty, or is one of those that mark who owns an instance.',
    fix: `Remove any of ${[...OWNERSHIP_TAGS.slice(1), `${CLUSTER_TAG}/*`].join(', ')}.`,
  },
]).describe('Further tags for instances and their volumes.');

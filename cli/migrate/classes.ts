import { apiVersionOf, type Kind, type KubeObject } from '../../shared/model/kinds.ts';
import type { Labels } from '../../shared/model/labels.ts';
import { EC2_NODE_CLASS } from '../../shared/providers/ec2/api/ec2-node-class.ts';
import { ALIAS_FAMILIES } from '../../shared/providers/ec2/api/ec2-selectors.ts';
import { LAUNCH_TEMPLATE_NODE_CLASS } from '../../shared/providers/ec2/api/launch-template-node-class.ts';
import type { Context, Fields, NewClass } from './conversion.ts';
import type { AwsNodeTemplateSpec, BetaClassSpec } from './old-schemas.ts';

type Metadata = KubeObject['metadata'];

const classOf = (kind: Kind, metadata: Metadata, spec: Fields): NewClass => ({
  apiVersion: apiVersionOf(kind),
  kind: kind.kind,
  metadata,
  spec,
});

const listed = (text: string): string[] =>
  text
    .split(',')
    .map((each) => each.trim())
    .filter(Boolean);

/** In an old selector, some keys were not tags, and a comma in a value meant "or". */
function termsOf(selector: Labels, kind: 'ami' | 'subnet' | 'sg', field: string, context: Context): Fields[] {
  const { 'aws-ids': oldIds, 'aws::ids': ids = oldIds, 'aws::name': name, 'aws::owners': owners, ...tags } = selector;
  if (ids !== undefined) {
    const malformed = listed(ids).find((id) => !id.startsWith(`${kind}-`));
    if (malformed) context.refuse(field, `"${malformed}" is not an id.`, `Correct it: each starts with "${kind}-".`);
    return listed(ids).map((id) => ({ id }));
  }
  const tagSets = Object.entries(tags).reduce<Labels[]>(
    (sets, [key, values]) =>
      sets.flatMap((set) =>
        (listed(values).length > 0 ? listed(values) : ['*']).map((value) => ({ ...set, [key]: value })),
      ),
    [{}],
  );
  return (owners ? listed(owners) : [undefined]).flatMap((owner) =>
    tagSets.map((set) => ({ name, owner, tags: Object.keys(set).length > 0 ? set : undefined })),
  );
}

function imagesOf({ amiFamily = 'AL2', amiSelectorTerms }: BetaClassSpec, at: string, context: Context): Fields {
  if (amiFamily === 'Ubuntu') {
    context.refuse(
      `${at}.amiFamily`,
      'v1 has no Ubuntu family.',
      'Select your Ubuntu images by id or name and set amiFamily: AL2, whose user data they accept, with /dev/sda1 as the root device; or move to AL2023.',
    );
  }
  if (amiSelectorTerms?.length) return { amiFamily, amiSelectorTerms };
  const alias = Object.entries(ALIAS_FAMILIES).find(([, family]) => family === amiFamily)?.[0];
  if (!alias)
    context.refuse(
      `${at}.amiFamily`,
      `"${amiFamily}" has no images of its own.`,
      'Select some, or name another family.',
    );
  const ended = alias === 'al2' ? ' AL2 has no images after Kubernetes 1.32, so plan a move to AL2023.' : '';
  context.changed(
    `${at}.amiFamily`,
    `It is now the alias ${alias}@latest, so each new image replaces the nodes.${ended}`,
  );
  return { amiSelectorTerms: [{ alias: `${alias}@latest` }] };
}

function identityOf({ role, instanceProfile }: BetaClassSpec, at: string, context: Context): Fields {
  if (role || instanceProfile) return { role, instanceProfile };
  if (context.role) return { role: context.role };
  return context.refuse(
    `${at}.instanceProfile`,
    "It relied on the old controller's default instance profile, which v1 lacks.",
    "Give the nodes' IAM role with --role NAME.",
  );
}

export function fromBetaClass(metadata: Metadata, spec: BetaClassSpec, context: Context, at = 'spec'): NewClass {
  const { amiFamily, amiSelectorTerms, role, instanceProfile, ...rest } = spec;
  const { httpPutResponseHopLimit, ...metadataOptions } = spec.metadataOptions ?? {};
  if (httpPutResponseHopLimit === undefined) {
    context.changed(
      `${at}.metadataOptions`,
      "The default hop limit is now 1, which keeps pods from the node's credentials. The old default of 2 is written out; lower it if no pod needs them.",
    );
  }
  return classOf(EC2_NODE_CLASS, metadata, {
    ...imagesOf({ amiFamily, amiSelectorTerms }, at, context),
    ...identityOf({ role, instanceProfile }, at, context),
    ...rest,
    metadataOptions: { ...metadataOptions, httpPutResponseHopLimit: httpPutResponseHopLimit ?? 2 },
  });
}

export function fromNodeTemplate(
  metadata: Metadata,
  spec: AwsNodeTemplateSpec,
  context: Context,
  at = 'spec',
): NewClass {
  const { apiVersion: _, kind: __, amiSelector, subnetSelector, securityGroupSelector, launchTemplate, ...rest } = spec;
  const subnetSelectorTerms = termsOf(subnetSelector, 'subnet', `${at}.subnetSelector`, context);
  if (launchTemplate) {
    context.changed(
      `${at}.launchTemplate`,
      'It is now a LaunchTemplateNodeClass, a kind that Joiner has and Karpenter lacks. A new version of the template replaces the nodes.',
    );
    const { tags, ...unused } = { ...rest, amiSelector, securityGroupSelector };
    for (const [field, value] of Object.entries(unused)) {
      if (value !== undefined) context.changed(`${at}.${field}`, 'It is dropped: the launch template decides this.');
    }
    const launchTemplateSelectorTerms = [{ name: launchTemplate }];
    return classOf(LAUNCH_TEMPLATE_NODE_CLASS, metadata, { launchTemplateSelectorTerms, subnetSelectorTerms, tags });
  }
  const selectors = {
    subnetSelectorTerms,
    securityGroupSelectorTerms:
      securityGroupSelector && termsOf(securityGroupSelector, 'sg', `${at}.securityGroupSelector`, context),
    amiSelectorTerms: amiSelector && termsOf(amiSelector, 'ami', `${at}.amiSelector`, context),
  };
  return fromBetaClass(metadata, { ...selectors, ...rest }, context, at);
}

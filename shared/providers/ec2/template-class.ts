import { InputError } from '../../model/input-error.ts';
import type { KubeObject } from '../../model/kinds.ts';
import { parseObject } from '../../model/kubernetes/parse.ts';
import { TENANCY } from '../../model/labels.ts';
import type { LaunchRequest, ResolvedClass } from '../provider.ts';
import type { Account } from './account.ts';
import {
  type LaunchTemplateNodeClass,
  launchTemplateNodeClass,
  type ResolvedTemplate,
} from './api/launch-template-node-class.ts';
import { TAG } from './api/tag-keys.ts';
import { sizingOf } from './catalog/allocatable.ts';
import { bootOfTemplate, templateClassOffer, templateClassSetup, zonesOfSubnets } from './catalog/class-offers.ts';
import { checkTags } from './catalog/class-tags.ts';
import { templateClassHash, templateTrait } from './catalog/class-traits.ts';
import type { FleetPlan, Target } from './fleet-request.ts';
import { describeTemplates } from './launch-templates.ts';
import { liveCatalog } from './live-catalog.ts';
import {
  conditionUnless,
  describeAccount,
  distinctById,
  findSubnets,
  subnetsCondition,
  withoutVpc,
} from './network.ts';
import { refuseOtherAccount } from './other-accounts.ts';
import type { Planning } from './plan-ec2-class.ts';
import { readTemplate } from './read-template.ts';
import { clusterTags, tagFilters } from './tags.ts';

/** One for each architecture is all that can be used, so a selector that matches many more is a mistake. */
const MAX_MATCHES = 4;

async function matchingTemplates(account: Account, { spec }: LaunchTemplateNodeClass) {
  const found = await Promise.all(
    spec.launchTemplateSelectorTerms.map(async ({ id, name, tags }) => {
      // There is no filter for ids, and naming one that has gone fails the call.
      const filters = [...(name ? [{ Name: 'launch-template-name', Values: [name] }] : []), ...tagFilters(tags)];
      return (await describeTemplates(account, filters)).filter((each) => !id || each.LaunchTemplateId === id);
    }),
  );
  return distinctById(found.flat().map((template) => ({ ...template, id: template.LaunchTemplateId ?? '' })));
}

async function findTemplates(account: Account, nodeClass: LaunchTemplateNodeClass) {
  const matches = await matchingTemplates(account, nodeClass);
  const templates: ResolvedTemplate[] = [];
  const refuse = (reason: string, message: string) => ({ templates: [], fault: { reason, message } });
  if (matches.length === 0) {
    const message = `spec.launchTemplateSelectorTerms match no launch template in ${describeAccount(account)}. Check the terms.`;
    return refuse('LaunchTemplatesNotFound', message);
  }
  for (const match of matches.slice(0, MAX_MATCHES)) {
    const template = await readTemplate(account, match, String(nodeClass.spec.version));
    if (typeof template === 'string') {
      const message = `Launch template ${match.LaunchTemplateName} cannot be used: ${template}. Change it with the tool that owns it, or select another.`;
      return refuse('LaunchTemplateUnusable', message);
    }
    const rival = templates.find(({ architecture }) => architecture === template.architecture);
    if (rival) {
      const message = `Launch templates ${rival.name} and ${template.name} are both for ${template.architecture}. Narrow spec.launchTemplateSelectorTerms, and give each a class of its own.`;
      return refuse('LaunchTemplatesAmbiguous', message);
    }
    templates.push(template);
  }
  return { templates, fault: undefined };
}

export async function resolveTemplateClass(account: Account, object: KubeObject): Promise<ResolvedClass> {
  const nodeClass = parseObject(launchTemplateNodeClass, object);
  const where = `LaunchTemplateNodeClass/${nodeClass.metadata.name}`;
  if (account.eksName) refuseOtherAccount(account, 'EKS', where);
  const subnets = await findSubnets(account, nodeClass.spec.subnetSelectorTerms);
  const [{ catalog, assumptions }, { templates, fault }] = await Promise.all([
    liveCatalog(account),
    findTemplates(account, nodeClass),
  ]);
  checkTags(nodeClass.spec.tags, where);
  if (templates.some(({ instanceTags }) => 'kops.k8s.io/instancegroup' in instanceTags)) {
    refuseOtherAccount(account, 'kOps', where);
  }
  const status = { launchTemplates: templates, subnets: subnets.map(withoutVpc) };
  const boots = templates.map(bootOfTemplate);
  const findings = { zones: zonesOfSubnets(subnets), boots, subnetIds: subnets.map(({ id }) => id) };
  const resolved = { ...nodeClass, status: { ...nodeClass.status, ...status } };
  return {
    offer: templateClassOffer(resolved, findings, { catalog, settings: account.settings }),
    status,
    conditions: [conditionUnless('LaunchTemplatesReady', fault), subnetsCondition(account, subnets)],
    warnings: assumptions.map((text) => `${where}: ${text}`),
  };
}

/** Launches the very versions that the class's status names, so a node is never newer than what it is compared with. */
export async function planTemplateClass({ account, specs }: Planning, request: LaunchRequest): Promise<FleetPlan> {
  const nodeClass = parseObject(launchTemplateNodeClass, request.nodeClass);
  const { metadata, spec, status } = nodeClass;
  if (request.labels[TENANCY] === 'dedicated') {
    const problem = 'Joiner cannot change the tenancy of a launch template that it does not own.';
    const fix = `Set the tenancy in the template, and remove ${TENANCY} from the pool.`;
    throw new InputError({ where: `LaunchTemplateNodeClass/${metadata.name}`, problem, fix });
  }
  const known = await specs();
  const hash = templateClassHash(nodeClass);
  const usable = request.choices.flatMap((choice) => {
    const type = known.get(choice.instanceType);
    const template = status.launchTemplates?.find(({ architecture }) => architecture === type?.arch);
    return type && template ? { choice, type, template } : [];
  });
  const targets = usable.map(
    ({ choice, type, template: { id, version, imageID, labels } }): Target => ({
      choice,
      template: { LaunchTemplateId: id, Version: String(version) },
      maxPods: sizingOf(type, templateClassSetup(nodeClass), account.settings)?.maxPods ?? 0,
      imageId: imageID,
      labels,
      traits: { NodeClassDrift: hash, LaunchTemplateDrift: templateTrait(id, version) },
    }),
  );
  // EC2 adds each template's own tags. Those that all share, such as the ones kOps verifies, go on the volumes too.
  const shared = Object.entries(usable[0]?.template.instanceTags ?? {}).filter(([key, value]) =>
    usable.every(({ template }) => template.instanceTags[key] === value),
  );
  return {
    targets,
    subnets: status.subnets ?? [],
    market: request.choices[0]?.capacityType === 'spot' ? 'spot' : 'on-demand',
    tags: {
      ...spec.tags,
      ...Object.fromEntries(shared),
      ...clusterTags(account),
      [TAG.templateClass]: metadata.name,
      [TAG.classHash]: hash,
    },
  };
}

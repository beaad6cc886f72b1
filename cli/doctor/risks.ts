import { adviceOn } from '../../shared/decisions/advice.ts';
import { policyWarnings, readPolicy } from '../../shared/decisions/disruption/policy.ts';
import { type Ec2NodeClass, ec2NodeClass } from '../../shared/model/api/ec2-node-class.ts';
import type { NodePool } from '../../shared/model/api/node-pool.ts';
import { MINIMUM_IMAGE_AGE } from '../../shared/model/catalog/ec2-class.ts';
import type { ClusterView } from '../../shared/model/cluster-view.ts';
import { classKindOf, KIND } from '../../shared/model/kinds.ts';
import { maxPricePerHourOf } from '../../shared/scheduling/limits.ts';
import { type Check, error, type Finding, warning } from './finding.ts';

function* poolRisks(pool: NodePool): Generator<Finding> {
  const policy = readPolicy(pool);
  for (const problem of policy.errors) yield error('InvalidDisruptionPolicy', problem);
  for (const problem of policyWarnings(policy)) yield warning('DoubtfulDisruptionPolicy', problem);
  const { limits = {}, replicas } = pool.spec;
  if (Object.keys(limits).length === 0 && replicas === undefined && maxPricePerHourOf(pool) === undefined) {
    yield warning('NoLimits', {
      where: `NodePool/${pool.metadata.name}: spec.limits`,
      problem: "It has none, so only the account's quotas cap what one mistyped replica count can buy.",
      fix: 'Set a limit, such as cpu: 1000.',
    });
  }
}

function* classRisks({ metadata, spec }: Ec2NodeClass): Generator<Finding> {
  const where = `EC2NodeClass/${metadata.name}`;
  if (spec.amiSelectorTerms[0]?.alias?.endsWith('@latest') && !(MINIMUM_IMAGE_AGE in metadata.annotations)) {
    yield warning('UntestedImages', {
      where: `${where}: spec.amiSelectorTerms`,
      problem: 'A rollout over every node begins as soon as AWS publishes a new image.',
      fix: `Pin a version, or add the annotation ${MINIMUM_IMAGE_AGE}: 168h.`,
    });
  }
  if (spec.metadataOptions.httpEndpoint === 'enabled' && spec.metadataOptions.httpTokens === 'optional') {
    yield warning('MetadataWithoutTokens', {
      where: `${where}: spec.metadataOptions.httpTokens`,
      problem: "It is optional, so a pod that can be made to fetch a URL can leak the node's credentials.",
      fix: 'Set it to required.',
    });
  }
}

const budgetRisks = ({ podDisruptionBudgets }: ClusterView): Finding[] =>
  podDisruptionBudgets
    .filter(({ neverAllows }) => neverAllows)
    .map(({ namespace, name }) =>
      warning('BudgetNeverAllows', {
        where: `PodDisruptionBudget/${namespace}/${name}`,
        problem:
          'It allows no eviction however healthy its pods are, so their nodes cannot be updated or consolidated.',
        fix: 'Allow at least one pod to be unavailable.',
      }),
    );

export const checkRisks: Check = async ({ view, objects }) => [
  ...view.pools
    .filter(({ spec }) => classKindOf(spec.template.spec.nodeClassRef))
    .flatMap((pool) => [...poolRisks(pool)]),
  ...objects
    .filter(({ kind }) => kind === KIND.ec2NodeClass.kind)
    .flatMap((object) => ec2NodeClass.safeParse(object).data ?? [])
    .flatMap((nodeClass) => [...classRisks(nodeClass)]),
  ...budgetRisks(view),
  ...adviceOn(view).map(({ code, regarding: _, ...problem }) => warning(code, problem)),
];

import { policyWarnings, readPolicy } from '../../functions/disrupt/decide/policy.ts';
import { adviceOn } from '../../functions/resolve/decide/advice.ts';
import type { NodePool } from '../../shared/model/api/node-pool.ts';
import type { ClusterView } from '../../shared/model/cluster-view.ts';
import { classNamed, isServed } from '../../shared/providers/registry.ts';
import { maxPricePerHourOf } from '../../shared/scheduling/snapshot/limits.ts';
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
  ...view.pools.filter(isServed).flatMap((pool) => [...poolRisks(pool)]),
  ...objects
    .flatMap((object) => classNamed(object.kind)?.risksOf?.(object) ?? [])
    .map(({ code, ...problem }) => warning(code, problem)),
  ...budgetRisks(view),
  ...adviceOn(view).map(({ code, regarding: _, ...problem }) => warning(code, problem)),
];

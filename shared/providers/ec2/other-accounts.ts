import { ClassProblem } from '../../model/input-error.ts';
import { LABEL } from '../../model/labels.ts';
import type { Account } from './account.ts';

const WHY_NOT = {
  EKS: 'An EKS control plane takes nodes from its own account only: it refuses a foreign node role, and its cloud controller deletes a Node whose instance it cannot find.',
  kOps: "kOps verifies that a joining node is in the cluster's own account, and refuses any other.",
};

/** Throws if `account` is a further one, where a cluster of this kind would pay for machines that never join. */
export function refuseOtherAccount({ alias }: Account, clusterKind: keyof typeof WHY_NOT, object: string): void {
  if (!alias) return;
  throw new ClassProblem('AccountNotSupported', {
    where: `${object}: ${LABEL.account}`,
    problem: WHY_NOT[clusterKind],
    fix: `Give account ${alias} a cluster of its own, which this deployment can serve, or use a self-managed cluster as docs/accounts.md describes.`,
  });
}

import { CONTROL } from '../../shared/cluster/control.ts';
import type { Kube } from '../../shared/kube/kube.ts';
import { hasStatus, messageOf } from '../../shared/kube/kube.ts';
import { getLease, isLive } from '../../shared/kube/lease.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { codeOf, isAuthCode } from '../../shared/providers/ec2/account.ts';
import { CLASS_KINDS } from '../../shared/providers/registry.ts';
import { viewOf } from '../../shared/view/reader.ts';
import { listCluster } from '../cluster.ts';
import { clockOf, type Host, progress } from '../host.ts';
import { checkClasses } from './classes.ts';
import { checkController } from './controller.ts';
import { checkCrds } from './crds.ts';
import { type Check, type DoctorContext, error, type Finding, Skipped, warning } from './finding.ts';
import { checkIam } from './iam.ts';
import { checkOtherAccounts } from './other-accounts.ts';
import { checkRbac } from './rbac.ts';
import { checkRisks } from './risks.ts';

export interface CheckResult {
  readonly name: string;
  readonly status: 'ok' | 'warning' | 'error' | 'skipped';
  /** Why it was skipped. */
  readonly reason?: string;
  readonly findings: readonly Finding[];
}

interface CheckSpec {
  readonly name: string;
  readonly check: Check;
  /** It looks at pools, classes or their CRDs, which a hub may hold. */
  readonly ofPools?: boolean;
}

const CHECKS: readonly CheckSpec[] = [
  { name: 'crds', check: checkCrds, ofPools: true },
  { name: 'rbac', check: checkRbac },
  { name: 'controller', check: checkController },
  { name: 'iam', check: checkIam },
  { name: 'classes', check: checkClasses, ofPools: true },
  { name: 'accounts', check: checkOtherAccounts, ofPools: true },
  { name: 'risks', check: checkRisks },
];

const KINDS = [KIND.nodePool, KIND.nodeClaim, KIND.nodeOverlay, ...CLASS_KINDS, KIND.podDisruptionBudget];

function resultOf(name: string, findings: readonly Finding[]): CheckResult {
  const status = (['error', 'warning'] as const).find((level) => findings.some((each) => each.level === level));
  return { name, status: status ?? 'ok', findings };
}

const skipped = (name: string, reason: string): CheckResult => ({ name, status: 'skipped', reason, findings: [] });

async function run({ name, check, ofPools }: CheckSpec, context: DoctorContext): Promise<CheckResult> {
  if (ofPools && context.config?.cluster.poolsKubeconfig) {
    return skipped(name, "Its pools are on another API server. Run doctor with that server's context.");
  }
  progress(context.host, `Checking ${name}...`);
  try {
    return resultOf(name, await check(context));
  } catch (cause) {
    if (cause instanceof Skipped) return skipped(name, cause.message);
    if (hasStatus(cause, 403) || isAuthCode(codeOf(cause)))
      return skipped(name, `You may not look: ${messageOf(cause)}`);
    const problem = { where: name, problem: `The check failed: ${messageOf(cause)}`, fix: 'Run doctor again.' };
    return resultOf(name, [error('CheckFailed', problem)]);
  }
}

async function readCluster(
  host: Host,
  kube: Kube,
  config: DoctorContext['config'],
): Promise<{ context: DoctorContext; unreadable: string[] }> {
  const clock = clockOf(host);
  const { objects, warnings } = await listCluster(host, kube, KINDS);
  const own = await getLease(kube, CONTROL).catch((cause: unknown) => {
    if (!hasStatus(cause, 403)) throw cause;
  });
  const isServed = own ? isLive(own, clock.now()) : false;
  const context = { host, clock, kube, config, objects, isServed, view: viewOf(objects, clock.now()) };
  return { context, unreadable: warnings };
}

/** Runs every check. It only reads, and one check that fails does not stop the rest. */
export async function examine(
  host: Host,
  kube: Kube,
  config: DoctorContext['config'],
): Promise<{ checks: CheckResult[]; context?: DoctorContext }> {
  const where = 'The API server';
  let found: Awaited<ReturnType<typeof readCluster>>;
  try {
    found = await readCluster(host, kube, config);
  } catch (cause) {
    const fix = hasStatus(cause, 401) ? 'Renew your credentials.' : 'Check --context, and your route to the endpoint.';
    const reach = resultOf('reach', [error('Unreachable', { where, problem: messageOf(cause), fix })]);
    return { checks: [reach, ...CHECKS.map(({ name }) => skipped(name, 'The cluster could not be read.'))] };
  }
  const { context, unreadable } = found;
  const fix = 'Use a context with more rights.';
  const unread = unreadable.map((problem) => warning('PartlyReadable', { where, problem, fix }));
  const checks = [resultOf('reach', unread)];
  for (const spec of CHECKS) checks.push(await run(spec, context));
  progress(host, '');
  return { checks, context };
}

import { z } from 'zod';
import { messageOf } from '../../kube/kube.ts';
import { conditions } from '../../model/api/metadata.ts';
import { conditionOf } from '../../model/conditions.ts';
import { ClassProblem } from '../../model/input-error.ts';
import type { KubeObject } from '../../model/kinds.ts';
import { classKey, classRefOf, generationOf } from '../../model/market.ts';
import { MACHINE } from '../../model/records/claims.ts';
import { MINUTE_MS } from '../../model/time.ts';
import type { ConnectProvider, LaunchFailure, LaunchOutcome, LaunchRequest, Provider } from '../provider.ts';
import type { Account } from './account.ts';
import { codeOf, isAuthCode, unless } from './account.ts';
import { EC2_NODE_CLASS } from './api/ec2-node-class.ts';
import { KOPS_NODE_CLASS } from './api/kops-node-class.ts';
import { LAUNCH_TEMPLATE_NODE_CLASS } from './api/launch-template-node-class.ts';
import { TAG } from './api/tag-keys.ts';
import { clusterJoinOf } from './cluster-join.ts';
import { withCommitments } from './commitments/account-commitments.ts';
import { ec2Accounts } from './definition.ts';
import { launchFleet } from './fleet.ts';
import { deleteInstanceProfiles } from './instance-profile.ts';
import { createInstances, instanceIdOf } from './instances.ts';
import { planKopsClass, resolveKopsClass } from './kops/kops-class.ts';
import { earlyFailure, SHORTAGE_MS } from './launch-failures.ts';
import { createLaunchTemplates } from './launch-templates.ts';
import { knownSpecs } from './live-catalog.ts';
import { describeAccount } from './network.ts';
import { type Planning, planEc2Class } from './plan-ec2-class.ts';
import { sharedBriefly } from './recent.ts';
import { resolveEc2Class } from './resolve-ec2-class.ts';
import { startStopped } from './start-instance.ts';
import { instanceFaults } from './status-checks.ts';
import { createSubnetPicker } from './subnet-picker.ts';
import { planTemplateClass, resolveTemplateClass } from './template-class.ts';
import { underZonalShift } from './zonal-shift.ts';
import { zoneNamesOf } from './zones.ts';

/** AWS advises allowing five minutes for a new instance to show in reads. */
const LAG_MS = 5 * MINUTE_MS;

const withStatus = z.object({ status: z.object({ conditions }).prefault({}) });
const withRole = z.object({ spec: z.object({ role: z.string() }) });

const isEc2Class = ({ kind }: KubeObject): boolean => kind === EC2_NODE_CLASS.kind;

const EC2_CLASS = { resolve: resolveEc2Class, plan: planEc2Class };
const OTHER_CLASSES = new Map([
  [LAUNCH_TEMPLATE_NODE_CLASS.kind, { resolve: resolveTemplateClass, plan: planTemplateClass }],
  [KOPS_NODE_CLASS.kind, { resolve: resolveKopsClass, plan: planKopsClass }],
]);
const stepsFor = ({ kind = '' }: KubeObject) => OTHER_CLASSES.get(kind) ?? EC2_CLASS;

const OUTDATED: LaunchFailure = {
  kind: 'wait',
  code: 'NodeClassNotReady',
  message: 'What the class reads has changed since it was resolved.',
  shortages: [],
};

/** A launch goes by the class's status, so that status must describe the spec as it is now. */
function notReady(nodeClass: KubeObject): LaunchFailure | undefined {
  const ready = conditionOf(withStatus.parse(nodeClass), 'Ready');
  const name = `${nodeClass.kind} ${nodeClass.metadata.name}`;
  const failure = { code: 'NodeClassNotReady', shortages: [] };
  if (ready?.observedGeneration !== generationOf(nodeClass) || ready.status === 'Unknown') {
    return { ...failure, kind: 'wait', message: `${name} has not been resolved since it last changed.` };
  }
  return ready.status === 'True'
    ? undefined
    : { ...failure, kind: 'invalid', message: `${name} is not ready: ${ready.message}` };
}

function nothingToLaunch(scope: string, nodeClass: string, { choices }: LaunchRequest): LaunchFailure {
  const code = 'OfferingWithdrawn';
  const message = 'The class no longer has an image, a subnet or a reservation for any of the choices.';
  const shortages = choices.map(({ instanceType, zone, capacityType }) => ({ instanceType, zone, capacityType }));
  return {
    kind: 'capacity',
    code,
    message,
    shortages: shortages.map((each) => ({ ...each, scope, nodeClass, reason: code, forMs: SHORTAGE_MS })),
  };
}

function denied(account: Account, nodeClass: KubeObject, cause: unknown): ClassProblem {
  const problem = {
    where: `${nodeClass.kind}/${nodeClass.metadata.name}`,
    problem: `AWS refused a call in ${describeAccount(account)}: ${messageOf(cause).slice(0, 400).replace(/\.?$/, '.')}`,
    effect: 'Nothing launches from the class, and its nodes are left as they are.',
    fix: `Check the trust and the permissions of ${account.target.roleArn ?? "Joiner's credentials"}.`,
  };
  return new ClassProblem('AccessDenied', problem, { cause });
}

function createEc2Provider(account: Account): Provider {
  const instances = createInstances(account);
  const picker = createSubnetPicker(account);
  const templates = createLaunchTemplates(account);
  const once = <Value>(fetch: () => Promise<Value>) => sharedBriefly(account, fetch).bind(undefined, '');
  const zones = once(() => zoneNamesOf(account));
  const planning: Planning = {
    account,
    templates,
    specs: once(() => knownSpecs(account)),
    // Whatever resolve last saw, so that a new node's CA is the one that drift compares it with.
    cluster: once(() => clusterJoinOf(account, Infinity)),
  };

  async function prepare(request: LaunchRequest) {
    const planOf = stepsFor(request.nodeClass).plan;
    const [plan, names, specs] = await Promise.all([planOf(planning, request), zones(), planning.specs()]);
    if (!plan) return OUTDATED;
    const inZone = new Set(plan.subnets.map(({ zone }) => zone));
    const targets = plan.targets.filter(({ choice }) => inZone.has(choice.zone));
    const nodeClass = classKey(classRefOf(request.nodeClass));
    return { account, picker, request, nodeClass, specs, zones: names, plan: { ...plan, targets } };
  }

  async function launch(request: LaunchRequest): Promise<LaunchOutcome> {
    const fleet = notReady(request.nodeClass) ?? (await prepare(request).catch(earlyFailure));
    if (!('plan' in fleet)) return { machines: [], failures: [fleet] };
    if (fleet.plan.targets.length === 0) {
      return { machines: [], failures: [nothingToLaunch(account.scope, fleet.nodeClass, request)] };
    }
    const outcome = await launchFleet(fleet);
    for (const { id } of outcome.machines) instances.launched(id, TAG.name in fleet.plan.tags);
    return outcome;
  }

  return {
    scope: account.scope,
    lagMs: LAG_MS,
    launch,
    list: instances.list,
    standby: { list: () => instances.list('standby'), start: (machine) => startStopped(account, machine) },
    ownersOf: instances.ownersOf,
    tag: instances.tag,
    terminate: instances.terminate,
    sweep: templates.sweep,
    faults: (ids) => instanceFaults(account, ids),
    machineIdOf: (claim) => instanceIdOf(claim.status.providerID) ?? MACHINE.read(claim)?.id,

    async resolve(nodeClass, { readOnly = false } = {}) {
      try {
        const resolveKind = stepsFor(nodeClass).resolve;
        return await withCommitments(
          account,
          await underZonalShift(account, await resolveKind(account, nodeClass, readOnly)),
        );
      } catch (error) {
        throw isAuthCode(codeOf(error)) ? denied(account, nodeClass, error) : error;
      }
    },

    async release(nodeClass) {
      if (!isEc2Class(nodeClass)) return;
      // A class may have had a role once. Without one now, having no way to IAM must not hold up its deletion.
      const deletion = deleteInstanceProfiles.bind(undefined, account, nodeClass.metadata.name ?? '');
      if (withRole.safeParse(nodeClass).success) await deletion();
      else if (!account.settings.isolatedVpc) await unless(/^AccessDenied/, deletion());
    },
  };
}

export const connect: ConnectProvider = ({ cluster, aws, store, blobs, clock, logger }) => {
  const { ec2: config, connections, settings } = cluster;
  if (!config) return [];
  const eksName = 'eks' in connections.nodes ? connections.nodes.eks : undefined;
  const common = { aws, store, blobs, clock, logger, config, settings, eksName };
  return ec2Accounts(cluster).map(({ scope, alias, roleArn }) =>
    createEc2Provider({ ...common, scope, alias, target: { region: config.region, roleArn } }),
  );
};

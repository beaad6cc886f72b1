import { ClassProblem, InputError } from '../../../model/input-error.ts';
import type { KubeObject } from '../../../model/kinds.ts';
import { parseObject } from '../../../model/kubernetes/parse.ts';
import type { LaunchRequest, ResolvedClass } from '../../provider.ts';
import type { Account } from '../account.ts';
import { stateKeysOf, stateStoreOf } from '../api/kops-layout.ts';
import { type KopsNodeClass, kopsNodeClass } from '../api/kops-node-class.ts';
import { TAG } from '../api/tag-keys.ts';
import { ec2ClassHash } from '../catalog/class-traits.ts';
import { readEc2Class } from '../catalog/ec2-class.ts';
import { asEc2Class, asKopsOffer } from '../catalog/kops-offer.ts';
import type { FleetPlan } from '../fleet-request.ts';
import { findImages, imagesById } from '../images.ts';
import { refuseOtherAccount } from '../other-accounts.ts';
import { type Planning, planEc2Class } from '../plan-ec2-class.ts';
import { resolveEc2Class } from '../resolve-ec2-class.ts';
import { instanceGroup, isAutoscaled, kopsCluster, nodeupConfig } from './documents.ts';
import { type GroupFiles, groupTaints, ignoredFields, launchSpecOf } from './launch-spec.ts';
import { createStateReader, type StateReader } from './state-store.ts';

const readerFor = (account: Account, { spec }: KopsNodeClass): StateReader =>
  createStateReader(account, stateStoreOf(spec.stateStore, account.config.clusterName));

async function readGroup(account: Account, nodeClass: KopsNodeClass): Promise<GroupFiles & { script: string }> {
  const [reader, keys] = [readerFor(account, nodeClass), stateKeysOf(nodeClass.spec.instanceGroup)];
  const group = await reader.document(keys.group, instanceGroup);
  const where = `KopsNodeClass/${nodeClass.metadata.name}: spec.instanceGroup`;
  if (!isAutoscaled(group) || !group.spec.image) {
    const problem = `Group ${group.metadata.name} needs role: Node, manager: Karpenter and an image.`;
    const fix = 'Give them with "kops edit instancegroup", and run "kops update cluster --yes".';
    throw new ClassProblem('InstanceGroupUnusable', { where, problem, fix });
  }
  const [cluster, config, script] = await Promise.all([
    reader.document(keys.cluster, kopsCluster),
    reader.document(keys.config, nodeupConfig),
    reader.text(keys.script),
  ]);
  return { cluster, group, config, script };
}

async function rootDeviceOf(account: Account, object: KubeObject): Promise<string | undefined> {
  const { images } = await findImages(account, readEc2Class(object));
  const [image] = await imagesById(
    account,
    images.map(({ id }) => id),
  );
  return image?.RootDeviceName;
}

/** The user wrote no EC2NodeClass, so a message about one points to where it is shown. */
const inOwnTerms = (text: string): string =>
  text.replaceAll('EC2NodeClass/', 'KopsNodeClass/').replace(/(?<![\w.])spec\./g, 'status.instanceGroup.launchSpec.');

export async function resolveKopsClass(account: Account, object: KubeObject): Promise<ResolvedClass> {
  const nodeClass = parseObject(kopsNodeClass, object);
  const where = `KopsNodeClass/${nodeClass.metadata.name}`;
  refuseOtherAccount(account, 'kOps', where);
  const { script, ...files } = await readGroup(account, nodeClass);
  try {
    const launchSpec = launchSpecOf(files, await rootDeviceOf(account, asEc2Class(nodeClass, launchSpecOf(files))));
    const derived = asEc2Class(nodeClass, launchSpec, script);
    const { offer, status, conditions, warnings = [] } = await resolveEc2Class(account, derived, true);
    const hash = ec2ClassHash(readEc2Class(derived));
    const group = {
      launchSpec,
      hash,
      labels: files.config.KubeletConfig.nodeLabels,
      taints: groupTaints(files.config),
    };
    return {
      offer: asKopsOffer(offer, group),
      status: { ...status, instanceGroup: group },
      conditions: conditions.map((each) => ({ ...each, message: each.message && inOwnTerms(each.message) })),
      warnings: [
        ...warnings.map(inOwnTerms),
        ...ignoredFields(files.group).map((field) => `${where}: Joiner does not honour the group's ${field}.`),
      ],
      isPolled: true,
    };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const { problem, fix } = error.problem;
    throw new ClassProblem(
      'InstanceGroupUnusable',
      {
        where: inOwnTerms(error.problem.where),
        problem,
        fix: `${fix} It comes from group ${nodeClass.spec.instanceGroup}.`,
      },
      { cause: error },
    );
  }
}

/**
 * The script is read again, since it may hold secrets and so is not in the status. A node that is given a script from
 * before the last `kops update cluster` never joins, so undefined means that the class must be resolved first.
 */
export async function planKopsClass(planning: Planning, request: LaunchRequest): Promise<FleetPlan | undefined> {
  const nodeClass = parseObject(kopsNodeClass, request.nodeClass);
  const group = nodeClass.status.instanceGroup;
  const script = await readerFor(planning.account, nodeClass).text(stateKeysOf(nodeClass.spec.instanceGroup).script);
  const derived = group && asEc2Class(nodeClass, group.launchSpec, script);
  if (!derived || ec2ClassHash(readEc2Class(derived)) !== group.hash) return undefined;
  return planEc2Class(planning, { ...request, nodeClass: derived }, TAG.kopsClass);
}

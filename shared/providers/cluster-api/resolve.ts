import { InputError } from '../../model/input-error.ts';
import type { KubeObject } from '../../model/kinds.ts';
import { parseObject } from '../../model/kubernetes/parse.ts';
import { fromLabelSelector } from '../../model/kubernetes/selectors.ts';
import { classRefOf, generationOf, type InstanceType } from '../../model/market.ts';
import { selects } from '../../model/requirements.ts';
import type { Settings } from '../../model/settings.ts';
import type { ResolvedClass } from '../provider.ts';
import type { Api } from './api.ts';
import type { Group } from './group.ts';
import { instanceTypeOf } from './instance-type.ts';
import { clusterApiNodeClass } from './node-class.ts';
import { CAPI } from './objects.ts';

const MAX_LABEL_LENGTH = 63;

const isMember = ({ object }: Group): boolean => CAPI.member in object.metadata.labels;

/** The two annotations by which a group opts in to the Cluster Autoscaler. */
const hasBounds = ({ object: { metadata } }: Group): boolean =>
  CAPI.minSize in metadata.annotations && CAPI.maxSize in metadata.annotations;

/** The groups that have opted in and that the class selects. Once any has the label, only the label counts. */
export function selectedBy(nodeClass: KubeObject, groups: readonly Group[]): Group[] {
  const selector = fromLabelSelector(parseObject(clusterApiNodeClass, nodeClass).spec.scalableResourceSelector ?? {});
  const optedIn = groups.filter(groups.some(isMember) ? isMember : hasBounds);
  return optedIn.filter(({ object }) => selects(selector, object.metadata.labels));
}

async function typeOf(api: Api, group: Group, all: readonly Group[], settings: Settings): Promise<InstanceType> {
  const refuse = (problem: string, fix: string) =>
    new InputError({ where: group.title, problem, effect: 'The group is not used.', fix });
  if (group.name.length > MAX_LABEL_LENGTH || all.find(({ name }) => name === group.name) !== group) {
    throw refuse(
      'Its name cannot be an instance type.',
      `Give it a name of its own, of at most ${MAX_LABEL_LENGTH} characters.`,
    );
  }
  const infrastructure = await api.infrastructure(group.object.spec.template.spec.infrastructureRef);
  if (group.object.kind === 'MachinePool' && !infrastructure?.infrastructureMachineKind) {
    throw refuse(
      'Its infrastructure provider makes no Machines for it, so a chosen node could not be removed.',
      'Use a MachineDeployment.',
    );
  }
  return instanceTypeOf(group, infrastructure, settings);
}

export async function resolveClass(api: Api, nodeClass: KubeObject, settings: Settings): Promise<ResolvedClass> {
  const groups = selectedBy(nodeClass, await api.groups());
  const types: InstanceType[] = [];
  const problems: string[] = [];
  for (const group of groups) {
    try {
      types.push(await typeOf(api, group, groups, settings));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      problems.push(error.message);
    }
  }
  const none = `No MachineDeployment or MachinePool of this cluster has the label ${CAPI.member}, or both of the Cluster Autoscaler's size annotations, and matches spec.scalableResourceSelector.`;
  const readiness =
    types.length > 0
      ? ({ status: 'True' } as const)
      : ({ status: 'False', reason: 'NoUsableGroups', message: problems.join(' ') || none } as const);
  return {
    offer: {
      ref: classRefOf(nodeClass),
      generation: generationOf(nodeClass),
      types,
      accepts: { MachineGroupDrift: groups.map(({ name }) => name) },
    },
    isPolled: true,
    status: {},
    conditions: [{ type: 'MachineGroupsReady', ...readiness }],
    warnings: [...problems, ...groups.flatMap(({ blocker }) => blocker ?? [])],
  };
}

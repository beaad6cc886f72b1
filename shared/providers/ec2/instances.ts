import {
  CreateTagsCommand,
  type Filter,
  type Instance,
  paginateDescribeInstances,
  TerminateInstancesCommand,
} from '@aws-sdk/client-ec2';
import { LABEL, type Labels } from '../../model/labels.ts';
import type { Machine } from '../../model/machine.ts';
import type { CapacityType } from '../../model/market.ts';
import type { MachineQuery, Provider } from '../provider.ts';
import { type Account, chunksOf, codeOf, ec2Of, everyItem, FILTER_VALUES_PER_CALL, paged } from './account.ts';
import { TAG } from './api/tag-keys.ts';
import { reservationLabels } from './catalog/instance-types.ts';
import { AWS_LABEL } from './catalog/type-labels.ts';
import { clusterTags, fromTagList, type Tags, tagFilters, toTagList } from './tags.ts';
import { traitsOfInstance } from './traits.ts';
import { type ZoneNames, zoneNamesOf } from './zones.ts';

const STATE: Readonly<Record<string, Machine['state']>> = {
  pending: 'starting',
  running: 'running',
  stopping: 'stopped',
  stopped: 'stopped',
  'shutting-down': 'terminating',
  terminated: 'terminated',
};

/** A kubelet names its zone as its own account does. */
export const providerIdOf = (localZone: string, instanceId: string): string => `aws:///${localZone}/${instanceId}`;

export const instanceIdOf = (providerId = ''): string | undefined => /^aws:\/\/.*\/(i-\w+)$/.exec(providerId)?.[1];

export const placeLabels = ({ alias }: Account, zoneId: string | undefined): Labels => ({
  ...(zoneId && { [AWS_LABEL.zoneId]: zoneId }),
  ...(alias && { [LABEL.account]: alias }),
});

export function originOf(
  { alias, config }: Account,
  template: string | undefined,
  version: string | undefined,
): string {
  const id = alias ? config.accounts[alias]?.accountId : config.accountId;
  return [template && `launch template ${template} version ${version}`, id && `account ${id}`]
    .filter(Boolean)
    .join(', ');
}

function capacityTypeOf(instance: Instance): CapacityType {
  if (instance.InstanceLifecycle === 'spot') return 'spot';
  // An on-demand instance can fall into an open reservation by chance. Only one aimed at it counts as reserved.
  const aimed = instance.CapacityReservationSpecification?.CapacityReservationTarget?.CapacityReservationId;
  return aimed && instance.CapacityReservationId ? 'reserved' : 'on-demand';
}

function standbyOf({ State }: Instance, tags: Tags): Machine['standby'] {
  const [setup, images = ''] = tags[TAG.standby]?.split(' ') ?? [];
  if (setup === undefined || TAG.nodeClaim in tags) return undefined;
  return { setup, images, pool: tags[TAG.nodePool] ?? '', isReady: State?.Name === 'stopped' };
}

function machineOf(account: Account, zones: ZoneNames, instance: Instance): Machine {
  const { InstanceId: id = '', InstanceLifecycle: lifecycle } = instance;
  const tags = fromTagList(instance.Tags);
  const localZone = instance.Placement?.AvailabilityZone ?? '';
  const capacityType = capacityTypeOf(instance);
  const reservation = capacityType === 'reserved' ? instance.CapacityReservationId : undefined;
  return {
    id,
    providerId: providerIdOf(localZone, id),
    // A state that this release has not heard of must not read as gone.
    state: STATE[instance.State?.Name ?? ''] ?? 'running',
    launchedAt: instance.LaunchTime?.getTime() ?? account.clock.now(),
    launchId: tags[TAG.launchId],
    clusterUid: tags[TAG.clusterUid],
    claimName: tags[TAG.nodeClaim],
    instanceType: instance.InstanceType ?? '',
    zone: zones.clusterNameOf(localZone),
    capacityType,
    imageId: instance.ImageId,
    origin: originOf(account, tags['aws:ec2launchtemplate:id'], tags['aws:ec2launchtemplate:version']),
    labels: {
      ...placeLabels(account, zones.idOf(localZone)),
      ...(reservation &&
        reservationLabels({
          id: reservation,
          kind: lifecycle === 'capacity-block' ? 'capacity-block' : 'default',
          interruptible: lifecycle === 'interruptible-capacity-reservation',
        })),
    },
    traits: traitsOfInstance(instance, reservation),
    standby: standbyOf(instance, tags),
  };
}

type InstanceQuery = MachineQuery | 'standby';

/** Ids go in as filters: as `InstanceIds`, one that EC2 does not know would fail the whole call. */
function filtersOf(query: InstanceQuery | undefined): Filter[][] {
  if (!query) return [[]];
  if (query === 'standby') return [tagFilters({ [TAG.standby]: '?*' })];
  const [Name, values] = 'ids' in query ? ['instance-id', query.ids] : [`tag:${TAG.launchId}`, query.launchIds];
  return chunksOf([...new Set(values)], FILTER_VALUES_PER_CALL).map((Values) => [{ Name, Values }]);
}

export interface Instances extends Pick<Provider, 'ownersOf' | 'tag' | 'terminate'> {
  list(query?: InstanceQuery): Promise<Machine[]>;
  /** Vouches for an instance that was just launched, and that reads may not show yet. */
  launched(id: string, isNamed: boolean): void;
}

export function createInstances(account: Account): Instances {
  /** The instances seen to be this cluster's, and whether each has a Name. No others are ever changed. */
  const isNamed = new Map<string, boolean>();
  const ours = [
    ...tagFilters(clusterTags(account)),
    { Name: 'tag-key', Values: [TAG.ec2NodeClass, TAG.templateClass, TAG.kopsClass] },
  ];

  async function search(query: InstanceQuery | undefined, among: readonly Filter[]): Promise<Map<string, Instance>> {
    const found = new Map<string, Instance>();
    for (const filters of filtersOf(query)) {
      const pages = paginateDescribeInstances(paged(account), { Filters: [...among, ...filters] });
      for (const instance of await everyItem(pages, (page) => page.Reservations?.flatMap((r) => r.Instances ?? []))) {
        found.set(instance.InstanceId ?? '', instance);
      }
    }
    return found;
  }

  async function describe(query?: InstanceQuery): Promise<Instance[]> {
    const found = await search(query, ours);
    for (const [id, { Tags }] of found) isNamed.set(id, TAG.name in fromTagList(Tags));
    return [...found.values()];
  }

  const unasked = new Set<string>();
  let asking: Promise<unknown> = Promise.resolve();

  /** Callers that come while one question is out share the next, so a burst of new nodes costs few calls. */
  async function owned(ids: readonly string[]): Promise<string[]> {
    if (ids.some((id) => !isNamed.has(id))) {
      for (const id of ids) unasked.add(id);
      const ask = async () => {
        const batch = [...unasked].filter((id) => !isNamed.has(id));
        await describe({ ids: batch });
        for (const id of batch) unasked.delete(id);
      };
      asking = asking.then(ask, ask);
      await asking;
    }
    return [...new Set(ids)].filter((id) => isNamed.has(id));
  }

  /** One unknown or protected instance fails a whole call, so halve the batch until it stands alone. */
  async function terminateBatch(ids: readonly string[]): Promise<unknown[]> {
    try {
      await ec2Of(account).send(new TerminateInstancesCommand({ InstanceIds: [...ids] }));
      return [];
    } catch (error) {
      const isUnknown = codeOf(error) === 'InvalidInstanceID.NotFound';
      if (!isUnknown && codeOf(error) !== 'OperationNotPermitted') throw error;
      if (ids.length === 1) return isUnknown ? [] : [error];
      const refusals: unknown[] = [];
      for (const half of chunksOf(ids, Math.ceil(ids.length / 2))) refusals.push(...(await terminateBatch(half)));
      return refusals;
    }
  }

  return {
    launched: (id, named) => void isNamed.set(id, named),

    async list(query) {
      const instances = await describe(query);
      if (instances.length === 0) return [];
      const zones = await zoneNamesOf(account);
      return instances.map((instance) => machineOf(account, zones, instance));
    },

    async ownersOf(ids) {
      const found = await search({ ids }, []);
      return new Map([...found].map(([id, { Tags }]) => [id, fromTagList(Tags)[TAG.eksCluster] ?? '']));
    },
    async tag(id, { claimName, nodeName, clusterUid }) {
      if ((await owned([id])).length === 0) throw new Error(`EC2 does not list ${id} as this cluster's.`);
      const name = nodeName && !isNamed.get(id) && { [TAG.name]: nodeName };
      const Tags = toTagList({
        [TAG.nodeClaim]: claimName,
        ...name,
        ...(clusterUid && { [TAG.clusterUid]: clusterUid }),
      });
      await ec2Of(account).send(new CreateTagsCommand({ Resources: [id], Tags }));
    },

    async terminate(ids) {
      const refusals: unknown[] = [];
      for (const batch of chunksOf(await owned(ids), 500)) refusals.push(...(await terminateBatch(batch)));
      if (refusals.length > 0) throw refusals[0];
      return [];
    },
  };
}

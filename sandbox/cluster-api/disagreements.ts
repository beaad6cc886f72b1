import { z } from 'zod';
import { objectMeta } from '../../shared/model/api/metadata.ts';
import { LABEL } from '../../shared/model/labels.ts';
import { GROUP_LABEL } from './groups.ts';

const withProviderId = z.object({ providerID: z.string().optional() }).optional();
const anyObject = z.object({
  kind: z.string().optional(),
  metadata: objectMeta,
  spec: z.object({ providerID: z.string().optional(), replicas: z.int().optional() }).optional(),
  status: withProviderId,
});

/** One workload cluster's objects, from whichever servers hold them. Groups must carry their `kind`. */
export type Census = Readonly<Record<'groups' | 'machines' | 'claims' | 'nodes', readonly unknown[]>>;

/** Where replicas, Machines, claims and Nodes differ, as sentences. At rest there are none. */
export function disagreements(census: Census): string[] {
  const [groups = [], machines = [], claims = [], nodes = []] = [
    census.groups,
    census.machines,
    census.claims,
    census.nodes,
  ].map((objects) => objects.map((object) => anyObject.parse(object)));
  const counts = groups.flatMap(({ kind = '', metadata: { name }, spec }) => {
    const { length } = machines.filter(({ metadata }) => metadata.labels[GROUP_LABEL[kind] ?? ''] === name);
    return length === spec?.replicas ? [] : [`${kind} ${name} has replicas ${spec?.replicas} and ${length} Machines.`];
  });
  const ids = (objects: typeof nodes) =>
    objects
      .map(({ spec, status }) => spec?.providerID ?? status?.providerID ?? 'none yet')
      .sort()
      .join(', ');
  const closed = nodes.filter(({ metadata }) => metadata.labels[LABEL.registered] !== 'true');
  return [
    ...counts,
    ...(ids(machines) === ids(nodes) ? [] : [`Machines are [${ids(machines)}] and Nodes [${ids(nodes)}].`]),
    ...(ids(machines) === ids(claims) ? [] : [`Machines are [${ids(machines)}] and claims [${ids(claims)}].`]),
    ...closed.map(({ metadata }) => `Node ${metadata.name} is closed to pods.`),
  ];
}

import { z } from 'zod';
import { objectMeta } from '../../shared/model/api/metadata.ts';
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

/**
 * Where replicas, Machines, claims and Nodes differ, as sentences. At rest there are none.
 * `nodeless` names Machines whose Node a user deleted. Only those that Joiner did not ask for may stay so.
 */
export function disagreements(census: Census, nodeless: ReadonlySet<string> = new Set()): string[] {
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
  const asked = machines.filter(({ metadata }) => 'joiner.sh/launch-id' in metadata.labels);
  const joined = machines.filter((machine) => asked.includes(machine) || !nodeless.has(machine.metadata.name));
  return [
    ...counts,
    ...(ids(joined) === ids(nodes) ? [] : [`Machines are [${ids(joined)}] and Nodes [${ids(nodes)}].`]),
    ...(ids(asked) === ids(claims) ? [] : [`Joiner's Machines are [${ids(asked)}] and its claims [${ids(claims)}].`]),
  ];
}

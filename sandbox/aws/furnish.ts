import { z } from 'zod';
import type { KubeObject } from '../../shared/model/kinds.ts';
import type { Region } from './region.ts';
import type { Tags } from './tags.ts';

const terms = z
  .array(
    z.object({
      id: z.string().optional(),
      name: z.string().optional(),
      owner: z.coerce.string().optional(),
      ssmParameter: z.string().optional(),
      tags: z.record(z.string(), z.coerce.string()).optional(),
    }),
  )
  .default([]);

const nodeClass = z.object({
  kind: z.literal('EC2NodeClass'),
  spec: z.object({
    role: z.string().optional(),
    instanceProfile: z.string().optional(),
    subnetSelectorTerms: terms,
    securityGroupSelectorTerms: terms,
    amiSelectorTerms: terms,
  }),
});
type ClassSpec = z.infer<typeof nodeClass>['spec'];

const specsIn = (objects: readonly KubeObject[]): ClassSpec[] =>
  objects.flatMap((object) => nodeClass.safeParse(object).data?.spec ?? []);

const roleOf = ({ role, instanceProfile }: ClassSpec): string => role ?? instanceProfile ?? '';

/** What `joiner.yaml` must allow for these classes to launch. */
export function grantsFor(objects: readonly KubeObject[]): { nodeRoles: string[]; imageParameters: string[] } {
  const specs = specsIn(objects);
  const parameters = specs.flatMap((spec) => spec.amiSelectorTerms.flatMap(({ ssmParameter }) => ssmParameter ?? []));
  return { nodeRoles: [...new Set(specs.map(roleOf))], imageParameters: [...new Set(parameters)] };
}

const isTagged = (things: readonly { Tags?: { Key?: string; Value?: string }[] }[], wanted: Tags): boolean =>
  things.some(({ Tags = [] }) =>
    Object.entries(wanted).every(([key, value]) => Tags.some(({ Key, Value }) => Key === key && Value === value)),
  );

/** Gives an account the roles, subnets, security groups and images that someone's node classes select. */
export function furnish({ ec2, iam, ssm }: Region, objects: readonly KubeObject[]): void {
  for (const spec of specsIn(objects)) {
    if (!iam.roles.has(roleOf(spec))) iam.putRole({ name: roleOf(spec) });
    if (spec.instanceProfile) iam.putProfile(spec.instanceProfile, roleOf(spec));

    for (const [index, { id, tags = {} }] of spec.subnetSelectorTerms.entries()) {
      if (id ? ec2.subnets.some(({ SubnetId }) => SubnetId === id) : isTagged(ec2.subnets, tags)) continue;
      const zones = ec2.zones.filter((_, place) => !id || place === index % ec2.zones.length);
      for (const zone of zones) ec2.addSubnet({ zone: zone.name, id, tags });
    }
    for (const { id, name, tags = {} } of spec.securityGroupSelectorTerms) {
      const named = ec2.securityGroups.filter(
        (each) => (id ?? each.GroupId) === each.GroupId && (name ?? each.GroupName) === each.GroupName,
      );
      if (!isTagged(named, tags)) ec2.addSecurityGroup({ id, name: name ?? 'selected', tags });
    }
    for (const { id, name, owner, tags, ssmParameter } of spec.amiSelectorTerms) {
      if (!(id || name || tags || ssmParameter) || ec2.images.some(({ ImageId }) => ImageId === id)) continue;
      const ownerId = /^\d{12}$/.test(owner ?? '') ? owner : undefined;
      const { ImageId = '' } = ec2.addImage({ id, name: name ?? 'selected', ownerId, tags });
      if (ssmParameter) ssm.parameters.set(ssmParameter, ImageId);
    }
  }
}

import type { Instance } from '@aws-sdk/client-ec2';
import type { Traits } from '../../model/market.ts';
import { TAG } from './api/tag-keys.ts';
import { NONE, securityGroupsTrait, templateTrait } from './catalog/class-traits.ts';
import { fromTagList } from './tags.ts';

/** Leaves out the traits that are not known, which are then no drift. */
export const knownTraits = (traits: Readonly<Record<string, string | undefined>>): Traits =>
  Object.fromEntries(Object.entries(traits).flatMap(([reason, value]) => (value ? [[reason, value]] : [])));

/** All but the class's hash can be read off any instance, whoever launched it. */
export function traitsOfInstance(instance: Instance, reservationId: string | undefined): Traits {
  const tags = fromTagList(instance.Tags);
  const common = { NodeClassDrift: tags[TAG.classHash], SubnetDrift: instance.SubnetId };
  if (TAG.templateClass in tags) {
    const { 'aws:ec2launchtemplate:id': id, 'aws:ec2launchtemplate:version': version } = tags;
    return knownTraits({ ...common, LaunchTemplateDrift: id && version && templateTrait(id, version) });
  }
  return knownTraits({
    ...common,
    ClusterCADrift: tags[TAG.caHash],
    AMIDrift: instance.ImageId,
    SecurityGroupDrift: securityGroupsTrait(instance.SecurityGroups?.flatMap((group) => group.GroupId ?? []) ?? []),
    PlacementGroupDrift: instance.Placement?.GroupId || NONE,
    CapacityReservationDrift: reservationId,
  });
}

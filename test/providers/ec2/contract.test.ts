import { providerContract } from '../contract.ts';
import { ec2World } from './rig.ts';

providerContract('EC2', () => ec2World().rig());

providerContract('EC2 with an outside launch template', () => {
  const world = ec2World();
  const data = { ImageId: world.ec2.addImage({ name: 'ubuntu' }).ImageId };
  world.ec2.putLaunchTemplate({ name: 'theirs', data });
  return world.rig({
    apiVersion: 'joiner.sh/v1alpha1',
    kind: 'LaunchTemplateNodeClass',
    metadata: { name: 'outside' },
    spec: {
      launchTemplateSelectorTerms: [{ name: 'theirs' }],
      subnetSelectorTerms: [{ tags: { 'karpenter.sh/discovery': 'sandbox' } }],
    },
  });
});

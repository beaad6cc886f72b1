import {
  DescribeLaunchTemplateVersionsCommand,
  type Image,
  type LaunchTemplate,
  type ResponseLaunchTemplateData,
} from '@aws-sdk/client-ec2';
import { labelValue, qualifiedName } from '../../model/api/label-rules.ts';
import { TAINT_EFFECTS } from '../../model/taints.ts';
import { type Account, ec2Of, unless } from './account.ts';
import type { ResolvedTemplate } from './api/launch-template-node-class.ts';
import { architectureOf, imagesById, readParameters } from './images.ts';
import { fromTagList, type Tags } from './tags.ts';

/** The convention by which kOps, eksctl and others say what a template's nodes will register with. */
const NODE_TEMPLATE = 'k8s.io/cluster-autoscaler/node-template';

const tagsUnder = (prefix: string, tags: Tags): [string, string][] =>
  Object.entries(tags).flatMap(([key, value]) => (key.startsWith(prefix) ? [[key.slice(prefix.length), value]] : []));

const labelsIn = (tags: Tags): ResolvedTemplate['labels'] =>
  Object.fromEntries(
    tagsUnder(`${NODE_TEMPLATE}/label/`, tags).filter(
      ([key, value]) => qualifiedName.safeParse(key).success && labelValue.safeParse(value).success,
    ),
  );

const taintsIn = (tags: Tags): ResolvedTemplate['taints'] =>
  tagsUnder(`${NODE_TEMPLATE}/taint/`, tags).flatMap(([key, text]) => {
    const [named, value] = text.split(':').reverse();
    const effect = TAINT_EFFECTS.find((known) => known === named);
    return effect ? { key, effect, ...(value && { value }) } : [];
  });

async function imageOf(account: Account, reference = ''): Promise<Image | undefined> {
  const [, parameter] = /^resolve:ssm:(.+)/.exec(reference) ?? [];
  const id = parameter ? (await readParameters(account, [parameter])).get(parameter) : reference;
  return (await imagesById(account, id ? [id] : []))[0];
}

/** Bottlerocket keeps the kubelet's directory on its second disk. Other images keep it on their root. */
function disksOf(data: ResponseLaunchTemplateData, image: Image): Pick<ResolvedTemplate, 'diskGiB' | 'volumes'> {
  const sizes = new Map<string | undefined, number | undefined>();
  for (const { DeviceName, Ebs } of [...(image.BlockDeviceMappings ?? []), ...(data.BlockDeviceMappings ?? [])]) {
    if (Ebs) sizes.set(DeviceName, Ebs.VolumeSize ?? sizes.get(DeviceName));
  }
  const device = image.Name?.startsWith('bottlerocket') ? '/dev/xvdb' : image.RootDeviceName;
  return { diskGiB: sizes.get(device) ?? [...sizes.values()][0] ?? 20, volumes: Math.max(1, sizes.size) };
}

/** Settings that take out of Joiner's hands what it must choose for each launch. */
function obstacleIn(data: ResponseLaunchTemplateData): string | undefined {
  if (data.InstanceMarketOptions?.MarketType)
    return 'it sets a market type, and Joiner chooses spot or on-demand for each node';
  if (data.InstanceRequirements) return "it sets instance requirements, and Joiner chooses each node's type";
  if (data.MetadataOptions?.InstanceMetadataTags === 'enabled') {
    return 'it puts tags in instance metadata, where EC2 refuses keys such as karpenter.sh/nodepool';
  }
  return data.DisableApiTermination ? 'it turns on termination protection' : undefined;
}

/** What one version of a template would launch, or a clause that says why Joiner cannot use it. */
export async function readTemplate(
  account: Account,
  { LaunchTemplateId: id = '', LaunchTemplateName: name = '', Tags: ownTags }: LaunchTemplate,
  version: string,
): Promise<ResolvedTemplate | string> {
  const command = new DescribeLaunchTemplateVersionsCommand({ LaunchTemplateId: id, Versions: [version] });
  const [found] = (await unless(/NotFound/, ec2Of(account).send(command)))?.LaunchTemplateVersions ?? [];
  const data = found?.LaunchTemplateData;
  if (!data) return `it has no version ${version}`;
  const obstacle = obstacleIn(data);
  if (obstacle) return obstacle;
  const image = await imageOf(account, data.ImageId);
  const architecture = image && architectureOf(image);
  if (!image || !architecture)
    return data.ImageId ? `its image, ${data.ImageId}, is not available` : 'it names no image';
  const instanceTags = fromTagList(
    data.TagSpecifications?.find(({ ResourceType }) => ResourceType === 'instance')?.Tags,
  );
  const tags = { ...fromTagList(ownTags), ...instanceTags };
  return {
    id,
    name,
    version: found.VersionNumber ?? 1,
    imageID: image.ImageId,
    architecture,
    os: image.Platform?.toLowerCase() === 'windows' ? 'windows' : 'linux',
    ...disksOf(data, image),
    labels: labelsIn(tags),
    taints: taintsIn(tags),
    instanceTags,
  };
}

import type { DescribeImagesRequest, DescribeImagesResult, Image } from '@aws-sdk/client-ec2';
import { DAY_MS, type EpochMs } from '../../../shared/model/time.ts';
import type { Operations } from '../call.ts';
import { type Tags, toTagList } from '../tags.ts';
import { type Searchable, search } from './filters.ts';
import type { Ec2State } from './state.ts';

export interface ImageSpec {
  readonly name: string;
  readonly id?: string;
  /** @default 'x86_64' */
  readonly architecture?: 'x86_64' | 'arm64';
  /** By default, the account's own. */
  readonly ownerId?: string;
  /** By default, a month ago. */
  readonly createdAt?: EpochMs;
  readonly tags?: Tags;
}

export interface PublicImages {
  /** The image that one of AWS's SSM parameters names. */
  idFor(parameter: string): string | undefined;
  /** From now on, `latest` is a new image in every family. */
  release(): void;
}

const AMAZON = '602401143452';
const PUBLIC_PARAMETER = /^\/aws\/service\/(eks\/optimized-ami|bottlerocket|ami-windows-latest)\/(.+)\/image_id$/;

export function addImage({ images, place }: Ec2State, spec: ImageSpec): Image {
  const image: Image = {
    ImageId: spec.id ?? `ami-${place.newId(17)}`,
    Name: spec.name,
    Architecture: spec.architecture ?? 'x86_64',
    OwnerId: spec.ownerId ?? place.accountId,
    ImageOwnerAlias: spec.ownerId === AMAZON ? 'amazon' : undefined,
    CreationDate: new Date(spec.createdAt ?? place.clock.now() - 30 * DAY_MS).toISOString(),
    State: 'available',
    RootDeviceName: '/dev/xvda',
    BlockDeviceMappings: [{ DeviceName: '/dev/xvda', Ebs: { VolumeSize: 20 } }],
    Tags: toTagList(spec.tags ?? {}),
  };
  images.push(image);
  return image;
}

/** Each public image comes into being when it is first asked for. */
export function publicImages(state: Ec2State): PublicImages {
  let latest: { number: number; createdAt?: EpochMs } = { number: 1 };
  return {
    idFor(parameter) {
      const [, publisher, path] = PUBLIC_PARAMETER.exec(parameter) ?? [];
      if (!path) return undefined;
      const floats = /recommended|latest/.test(parameter);
      const name = `${publisher}/${path}${floats ? `-r${latest.number}` : ''}`;
      const architecture = path.includes('arm64') ? 'arm64' : 'x86_64';
      const createdAt = floats ? latest.createdAt : undefined;
      const known = state.images.find(({ Name }) => Name === name);
      return (known ?? addImage(state, { name, architecture, createdAt, ownerId: AMAZON })).ImageId;
    },
    release() {
      latest = { number: latest.number + 1, createdAt: state.place.clock.now() };
    },
  };
}

const IMAGES: Searchable<Image> = {
  tagsOf: (image) => image.Tags,
  fields: {
    'image-id': (image) => image.ImageId,
    name: (image) => image.Name,
    state: (image) => image.State,
    architecture: (image) => image.Architecture,
  },
};

export const imageOperations = ({ images, place }: Ec2State): Operations => ({
  DescribeImages(input: DescribeImagesRequest): DescribeImagesResult {
    const owners = input.Owners?.map((owner) => ({ self: place.accountId, amazon: AMAZON })[owner] ?? owner);
    const isDeprecated = ({ DeprecationTime = '' }: Image) => Date.parse(DeprecationTime) <= place.clock.now();
    const listed = images.filter(
      (image) =>
        (!owners?.length || owners.includes(image.OwnerId ?? '')) &&
        (input.IncludeDeprecated || input.ImageIds?.length || !isDeprecated(image)),
    );
    const ids = { field: 'image-id', values: input.ImageIds, notFound: 'InvalidAMIID.NotFound' };
    const { items, NextToken } = search(listed, IMAGES, input, ids);
    return { Images: items, NextToken };
  },
});

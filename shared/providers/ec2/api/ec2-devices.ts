import { z } from 'zod';
import { countSet, withRules } from '../../../model/api/rule.ts';

const LARGEST_VOLUME: Readonly<Record<string, number>> = { Gi: 59_000, G: 64_000, Ti: 58, T: 64 };

const volumeSize = withRules(
  z
    .string()
    .max(8)
    .regex(/^[1-9][0-9]*[GT]i?$/, 'Write a whole number of Gi, G, Ti or T, such as "100Gi".'),
  [
    {
      cel: `int(self.find('[0-9]+')) <= ${JSON.stringify(LARGEST_VOLUME)}[self.find('[GT]i?')]`,
      holds: (text) => !(Number.parseInt(text, 10) > (LARGEST_VOLUME[text.replace(/^\d+/, '')] ?? Infinity)),
      problem: 'That is more than an EBS volume holds.',
      fix: 'Ask for 64T at most.',
    },
  ],
);

const ebs = withRules(
  z.object({
    volumeSize: volumeSize.optional(),
    volumeType: z.enum(['gp3', 'gp2', 'io1', 'io2', 'sc1', 'st1', 'standard']).optional(),
    iops: z.int().optional(),
    throughput: z.int().optional().describe('In MiB/s.'),
    encrypted: z.boolean().optional(),
    kmsKeyID: z.string().optional(),
    snapshotID: z.string().optional(),
    volumeInitializationRate: z.int().min(100).max(300).optional().describe('How fast a snapshot is read, in MiB/s.'),
    deleteOnTermination: z.boolean().optional(),
  }),
  [
    {
      cel: 'has(self.volumeSize) || has(self.snapshotID)',
      holds: (self) => countSet(self, ['volumeSize', 'snapshotID']) > 0,
      problem: 'The volume has no size.',
      fix: 'Give volumeSize or snapshotID.',
    },
    {
      cel: 'has(self.volumeInitializationRate) ? has(self.snapshotID) && size(self.snapshotID) > 0 : true',
      holds: (self) => self.volumeInitializationRate === undefined || Boolean(self.snapshotID),
      problem: 'volumeInitializationRate applies only to a volume made from a snapshot.',
      fix: 'Give snapshotID, or remove the rate.',
    },
  ],
);

const blockDeviceMapping = z.object({
  deviceName: z.string().optional(),
  rootVolume: z.boolean().optional().describe("Marks the disk that holds the kubelet's data."),
  ebs: ebs.optional(),
});
export type BlockDeviceMapping = z.infer<typeof blockDeviceMapping>;

export const blockDeviceMappings = withRules(z.array(blockDeviceMapping).max(50), [
  {
    cel: 'size(self.filter(disk, has(disk.rootVolume) && disk.rootVolume)) < 2',
    holds: (disks) => disks.filter((disk) => disk.rootVolume).length < 2,
    problem: 'More than one disk is marked rootVolume.',
    fix: "Mark only the kubelet's.",
  },
]).describe("The disks. Left out, the image family's defaults apply.");

const networkInterface = z.object({
  networkCardIndex: z.int().min(0),
  deviceIndex: z.int().min(0),
  interfaceType: z.enum(['interface', 'efa-only']),
});
export type NetworkInterface = z.infer<typeof networkInterface>;

const clash = (a: NetworkInterface, b: NetworkInterface): boolean =>
  a.networkCardIndex === b.networkCardIndex &&
  (a.deviceIndex === b.deviceIndex || (a.interfaceType === 'efa-only' && b.interfaceType === 'efa-only'));

export const networkInterfaces = withRules(z.array(networkInterface).max(150), [
  {
    cel: "self == [] || self.exists(nic, nic.networkCardIndex + nic.deviceIndex == 0 && nic.interfaceType != 'efa-only')",
    holds: (nics) =>
      nics.length === 0 ||
      nics.some((nic) => nic.networkCardIndex + nic.deviceIndex === 0 && nic.interfaceType !== 'efa-only'),
    problem: 'There is no primary interface.',
    fix: 'Add one of type interface at card 0, device 0.',
  },
  {
    cel:
      'self.all(a, self.exists_one(b, a.networkCardIndex == b.networkCardIndex && ' +
      "(a.deviceIndex == b.deviceIndex || (a.interfaceType == 'efa-only' && b.interfaceType == 'efa-only'))))",
    holds: (nics) => nics.every((a) => nics.filter((b) => clash(a, b)).length === 1),
    problem: 'Two interfaces share a slot, or one card has two of type efa-only.',
    fix: 'Give each its own card and device index, and each card one EFA at most.',
  },
]).describe('The interfaces to attach at launch.');

export const connectionTracking = withRules(
  z.object({
    tcpEstablishedTimeout: z.int().min(60).max(432_000).optional(),
    udpStreamTimeout: z.int().min(60).max(180).optional(),
    udpTimeout: z.int().min(30).max(60).optional(),
  }),
  [
    {
      cel: 'has(self.udpTimeout) || has(self.udpStreamTimeout) || has(self.tcpEstablishedTimeout)',
      holds: (self) => countSet(self, ['udpTimeout', 'udpStreamTimeout', 'tcpEstablishedTimeout']) > 0,
      problem: 'It sets no timeout.',
      fix: 'Give one, or remove connectionTracking.',
    },
  ],
).describe('How long idle connections are tracked, in seconds.');

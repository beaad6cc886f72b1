import { expect, it } from 'vitest';
import { simulate } from '../../sandbox/memory/world.ts';
import { conditionOf } from '../../shared/model/conditions.ts';
import { deployment, ec2NodeClass, nodePool } from '../builders/index.ts';
import { example, nodeScript, PAYMENTS, paymentsApp } from '../providers/ec2/examples.ts';

const ZONE = 'topology.kubernetes.io/zone';
const web = deployment('web', { replicas: 1, onePer: 'kubernetes.io/hostname' });

function twoAccounts(objects, options = {}) {
  const home = [ec2NodeClass(), nodePool('general', { capacityTypes: ['spot'] })];
  const world = simulate([...home, ...example('other-account'), ...objects], {
    selfManaged: true,
    accounts: { payments: PAYMENTS },
    ...options,
  });
  const payments = world.aws.at(PAYMENTS);
  payments.ec2.addImage({ name: 'kubeadm-node-1.34', ownerId: PAYMENTS });
  return { world, payments };
}

const readiness = (world) => conditionOf(world.get('EC2NodeClass', 'payments'), 'Ready');

it("runs each pool in its account, and names a zone as the cluster's own account does", async () => {
  const { world, payments } = twoAccounts([
    web,
    paymentsApp(1, { nodeSelector: { 'joiner.sh/account': 'payments', [ZONE]: 'us-east-1a' } }),
  ]);

  await world.settle();

  const [zoneA] = world.ec2.zones;
  expect(world.ec2.alive).toHaveLength(1);
  expect(payments.ec2.alive).toMatchObject([{ zone: { id: zoneA.id, name: 'us-east-1c' } }]);
  expect(
    world.nodes.filter(({ metadata }) => metadata.labels['joiner.sh/account']).map(({ metadata }) => metadata.labels),
  ).toMatchObject([{ 'joiner.sh/account': 'payments', [ZONE]: 'us-east-1a', 'topology.k8s.aws/zone-id': zoneA.id }]);
});

it('launches into a subnet that is shared with the account', async () => {
  const { world, payments } = twoAccounts([paymentsApp(1)]);
  const shared = payments.ec2.addSubnet({ zone: 'us-east-1b', ownerId: world.aws.accountId });
  world.patch('EC2NodeClass', 'payments', { spec: { subnetSelectorTerms: [{ id: shared.SubnetId }] } });

  await world.settle();

  const zone = world.ec2.zones.find(({ id }) => id === shared.AvailabilityZoneId).name;
  expect(payments.ec2.alive).toMatchObject([{ subnet: shared }]);
  expect(world.claims).toMatchObject([{ metadata: { labels: { [ZONE]: zone } } }]);
});

it("keeps one account's quota from the other", async () => {
  const { world, payments } = twoAccounts([paymentsApp(1)]);
  payments.ec2.behaviour.vcpuQuotas.spot = 0;
  await world.until(() => world.calls('ec2:CreateFleet').length > 0);
  await world.advance({ seconds: 5 });

  world.apply(web);

  expect(await world.until(() => world.ec2.alive.length === 1)).toBeLessThan(30);
  expect(payments.ec2.everLaunched).toEqual([]);
});

it('finds, in the right account, an instance whose launch was cut short', async () => {
  const { world, payments } = twoAccounts([paymentsApp(1)]);
  world.crashOnce({ after: 'ec2:CreateFleet' });
  await world.until(() => world.crashes.length > 0);

  world.delete('Deployment', 'payments');
  world.delete('NodeClaim', world.claims[0].metadata.name);
  await world.until(() => world.claims.length === 0);

  expect(payments.ec2.everLaunched).toMatchObject([{ state: 'terminated' }]);
});

it('replaces a node after a spot warning in the second account', async () => {
  const { world, payments } = twoAccounts([paymentsApp(1)]);
  await world.settle();

  payments.ec2.reclaim(payments.ec2.alive[0].id);
  await world.settle();

  expect(payments.ec2.everLaunched).toMatchObject([
    { state: 'terminated', endedBy: { accountId: PAYMENTS } },
    { state: 'running' },
  ]);
});

it("leaves an account's nodes alone while its role is revoked, and carries on in the other", async () => {
  const { world, payments } = twoAccounts([web, paymentsApp(2)]);
  await world.settle();
  const role = payments.iam.roles.get('joiner-cluster-sandbox');

  payments.iam.roles.delete(role.name);
  await world.until(() => readiness(world).status === 'False');
  world.scale('web', 3);
  world.scale('payments', 1);
  await world.advance({ minutes: 6 });

  expect(readiness(world)).toMatchObject({ reason: 'AccessDenied', message: expect.stringContaining(role.arn) });
  expect(world.pendingPods).toEqual([]);
  expect([world.ec2.alive.length, payments.ec2.alive.length]).toEqual([3, 2]);
  expect(world.claims.filter(({ metadata }) => metadata.deletionTimestamp)).toEqual([]);

  payments.iam.putRole({ name: role.name });
  await world.until(() => payments.ec2.alive.length === 1);
});

it.each([
  [
    'on EKS',
    { selfManaged: false },
    {},
    'AccountNotSupported',
    /EKS control plane takes nodes from its own account only.*self-managed/,
  ],
  [
    'on kOps',
    {},
    { spec: { amiFamily: 'Custom', userData: nodeScript('sandbox') } },
    'AccountNotSupported',
    /kOps verifies/,
  ],
  [
    'for an alias that the cluster lacks',
    {},
    { metadata: { annotations: { 'joiner.sh/account': 'paymnets' } } },
    'AccountNotConfigured',
    /Did you mean "payments"/,
  ],
])('refuses another account %s', async (_, options, patch, reason, message) => {
  const { world } = twoAccounts([paymentsApp(1)], options);
  world.patch('EC2NodeClass', 'payments', patch);

  await world.advance({ seconds: 30 });

  expect(readiness(world)).toMatchObject({ status: 'False', reason, message: expect.stringMatching(message) });
  expect(world.claims).toEqual([]);
});

it('says on a claim what it was launched from, where, and for how much', async () => {
  const { world } = twoAccounts([paymentsApp(1)]);
  await world.settle();
  const [{ metadata, status }] = world.claims;
  expect(metadata.annotations['joiner.sh/origin']).toMatch(/^launch template lt-\w+ version 1, account 2{12}$/);
  expect(metadata.annotations['joiner.sh/price-at-launch']).toBe(
    world.reports('Launched')[0].facts.pricePerHour.toFixed(4),
  );
  expect(status.imageID).toMatch(/^ami-/);
});

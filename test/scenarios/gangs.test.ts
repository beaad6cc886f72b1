import { expect, it } from 'vitest';
import { simulate } from '../../sandbox/memory/world.ts';
import { deployment, ec2NodeClass, nodePool } from '../builders/index.ts';
import { runJoiner } from '../cli/run-joiner.ts';

const pool = (nodes) => nodePool('general', { instanceTypes: ['m6i.large'], limits: { nodes } });
const FLAVOURS = {
  'scheduling.k8s.io/v1beta1': (name, minCount) => [
    { schedulingPolicy: { gang: { minCount } } },
    { spec: { schedulingGroup: { podGroupName: name } } },
  ],
  'scheduling.x-k8s.io/v1alpha1': (name, minMember) => [
    { minMember },
    { labels: { app: name, 'scheduling.x-k8s.io/pod-group': name } },
  ],
  'scheduling.volcano.sh/v1beta1': (name, minMember) => [
    { minMember },
    { annotations: { 'scheduling.k8s.io/group-name': name } },
  ],
};

function gang(name, { replicas = 4, least = 4, apiVersion = 'scheduling.volcano.sh/v1beta1' } = {}) {
  const [spec, member] = FLAVOURS[apiVersion](name, least);
  return [
    { apiVersion, kind: 'PodGroup', metadata: { name, namespace: 'default' }, spec },
    deployment(name, { replicas, cpu: 1.5, ...member }),
  ];
}

const plan = async (...objects) =>
  (await runJoiner(['plan', '-f', '-', '-o', 'json'], { stdin: [ec2NodeClass(), ...objects] })).json();

it.each(Object.keys(FLAVOURS))('buys for the whole of a gang of %s, or for none of it', async (apiVersion) => {
  const { launch, unschedulable } = await plan(pool(3), ...gang('train', { apiVersion }));
  expect([launch, unschedulable.map(({ code }) => code)]).toEqual([[], Array(4).fill('GangIncomplete')]);
  expect(unschedulable[0].reason).toMatch(
    /needs 4 pods at once, and 3 could have a place\. Pod default\/train-\d has none.*limit/,
  );
  expect((await plan(pool(4), ...gang('train', { apiVersion }))).launch).toHaveLength(4);
});

it('buys what it can beyond the minimum', async () => {
  expect((await plan(pool(5), ...gang('train', { replicas: 8 }))).launch).toHaveLength(5);
});

it('runs one of two gangs when there is room for one', async () => {
  const { launch } = await plan(pool(6), ...gang('first'), ...gang('second'));
  expect(launch.flatMap(({ pods }) => pods.map((name) => name.replace(/-\d$/, '')))).toEqual(
    Array(4).fill('default/first'),
  );
});

it('reads the PodGroup from the cluster, and buys once the whole gang fits', async () => {
  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'podgroups.scheduling.volcano.sh' },
    spec: {
      group: 'scheduling.volcano.sh',
      scope: 'Namespaced',
      names: { kind: 'PodGroup', plural: 'podgroups' },
      versions: [
        {
          name: 'v1beta1',
          served: true,
          storage: true,
          schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
        },
      ],
    },
  };
  const world = simulate([crd, pool(3), ...gang('train')]);
  await world.advance({ minutes: 2 });
  expect([world.everLaunched, world.reports('FailedScheduling').at(-1).facts.code]).toEqual([[], 'GangIncomplete']);
  world.apply(pool(4));
  await world.settle();
  expect(world.everLaunched).toHaveLength(4);
});

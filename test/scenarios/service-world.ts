import { isActive, isReady } from '../../sandbox/memory/kube/objects.ts';
import { simulate } from '../../sandbox/memory/world.ts';
import { deployment, nodePool } from '../builders/index.ts';
import { runJoinerIn } from './operator-world.ts';

/** With the default budget. Three pods of 600m fill a node. */
export const smallNodes = (options = {}, name = 'general') =>
  nodePool(name, { instanceTypes: ['m6i.large'], ...options });

export const web = (replicas, options = {}) =>
  deployment('web', { replicas, cpu: '600m', annotations: { 'sandbox.joiner.sh/start-after': '5s' }, ...options });

export const serving = (world, app?) =>
  world.pods.filter((pod) => isActive(pod) && isReady(pod) && (!app || pod.metadata.labels.app === app)).length;

export const running = (instances) => instances.filter(({ state }) => state === 'running');

export async function settled(objects, options = {}) {
  const world = simulate(objects, { shortcut: true, instanceTypes: ['m6i.large'], ...options });
  await world.settle();
  return world;
}

/** Gives a function that says how few pods have served at any step since. */
export function watchService(world, app?) {
  let fewest = serving(world, app);
  world.store.pods.onChange(() => {
    fewest = Math.min(fewest, serving(world, app));
  });
  return () => fewest;
}

export function killKubelets(world, instances) {
  for (const { id } of instances) world.machines.kubelets.get(id).die();
}

export const problemsOf = async (world) =>
  (await runJoinerIn(world, ['status', '-o', 'json'])).json().clusters[0].problems.join('\n');

/** A patch of the class. In a world with the options `CRASHES_ON_BAD_EDIT`, pods crash on the machines that have it. */
export const BAD_EDIT = { spec: { userData: '#!/bin/bash\niptables --flush\n' } };
export const hasBadEdit = ({ launchedWith }) => Buffer.from(launchedWith.UserData, 'base64').includes('iptables');
export const CRASHES_ON_BAD_EDIT = { nodes: { quirks: (each) => ({ podsCrash: hasBadEdit(each) }) } };

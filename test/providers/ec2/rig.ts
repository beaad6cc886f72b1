import { withReady } from '../../../functions/resolve/decide/status-write.ts';
import { AwsError } from '../../../sandbox/aws/call.ts';
import { Container } from '../../../sandbox/memory/container.ts';
import { Hub, type HubOptions } from '../../../sandbox/memory/hub.ts';
import { clusterConfig } from '../../../shared/deployment/cluster-config.ts';
import { withConditions } from '../../../shared/model/conditions.ts';
import { connect } from '../../../shared/providers/ec2/provider.ts';
import type { Provider, ResolvedClass } from '../../../shared/providers/provider.ts';
import { createBlobs, createStore } from '../../../shared/state/store.ts';
import { ec2NodeClass } from '../../builders/index.ts';
import { launchRequest } from '../contract.ts';

/** A class as resolve would leave it on the API server. */
export function withStatus(nodeClass, { status, conditions }: ResolvedClass) {
  const changes = withReady(conditions).map((change) => ({ ...change, observedGeneration: 1 }));
  return JSON.parse(
    JSON.stringify({ ...nodeClass, status: { ...status, conditions: withConditions([], changes, 0) } }),
  );
}

/** The real provider and SDK against the AWS stand-ins on a virtual clock, with no cluster and no loops. */
export function ec2World({ settings = {}, ec2Config = {}, ...options }: HubOptions & { settings?; ec2Config? } = {}) {
  const hub = new Hub({ relay: false, ...options });
  const container = new Container('launch', hub.clock, hub.random.fork());
  const ports = hub.portsFor(container);
  const calls: string[] = [];
  hub.aws.intercept(({ action }) => void calls.push(action));
  for (const name of ['sandbox', 'other']) {
    hub.aws.eks.clusters.set(name, {
      endpoint: `https://${name}.invalid`,
      caBundle: 'Y2E=',
      version: '1.34',
      serviceCidr: '172.20.0.0/16',
    });
  }

  async function run<Result>(work: () => Promise<Result>): Promise<Result> {
    let done = false;
    const result = container.enter(work).finally(() => {
      done = true;
    });
    result.catch(() => {});
    await hub.clock.runUntil(hub.clock.now() + 600_000, () => done);
    return result;
  }

  function bare(name = 'sandbox'): Provider {
    const ec2 = { region: 'us-east-1', clusterName: name, ...ec2Config };
    const cluster = clusterConfig.parse({
      version: 1,
      name,
      connections: { nodes: { inCluster: true } },
      ec2,
      settings,
    });
    const [store, blobs] = [createStore(ports, name), createBlobs(ports.bucket, name)];
    return connect({ ...ports, cluster, store, blobs, kube: undefined })[0];
  }

  function provider(name?: string): Provider {
    const methods = Object.entries(bare(name)).map(([key, value]) =>
      typeof value === 'function' && key !== 'machineIdOf'
        ? [key, (...args) => run(() => value(...args))]
        : [key, value],
    );
    return Object.fromEntries(methods);
  }

  const advance = (durationMs: number) => hub.clock.runUntil(hub.clock.now() + durationMs, () => false);
  /** Until the function that comes back is called. */
  const refuse = (pattern: RegExp, code = 'InternalError', status = 500) =>
    hub.aws.intercept(({ action }) => {
      if (pattern.test(action)) throw new AwsError(code, 'Refused by the test.', status);
    });

  async function rig(nodeClass = ec2NodeClass(), cluster?: string) {
    const resolved = await provider(cluster).resolve(nodeClass);
    const made = {
      resolved,
      offer: resolved.offer,
      nodeClass: withStatus(nodeClass, resolved),
      provider: () => provider(cluster),
      request: (given = {}) => launchRequest(made, given),
      launch: (given = {}) => provider(cluster).launch(launchRequest(made, given)),
      settle: async () => void (await advance(5000)),
      aliveIds: () => hub.aws.ec2.alive.map(({ id }) => id),
      breakReads: () => void refuse(/DescribeInstances$/),
      addStranger: async () => (await (await rig(nodeClass, 'other')).launch({ launchId: 'theirs' })).machines[0].id,
    };
    return made;
  }

  const count = (action: string) => calls.filter((each) => each === action).length;
  return { hub, aws: hub.aws, ec2: hub.aws.ec2, calls, count, run, bare, provider, advance, refuse, rig };
}

export const choice = (instanceType: string, zone = 'us-east-1a', capacityType = 'on-demand') => ({
  instanceType,
  zone,
  capacityType,
});

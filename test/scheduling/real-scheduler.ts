import { EventEmitter, once } from 'node:events';
import { follow } from '../../sandbox/follow.ts';
import { startControlPlane } from '../../sandbox/live/control-plane.ts';
import { createKube } from '../../shared/kube/client.ts';
import { connect } from '../../shared/kube/connect.ts';
import { DEVICE_KIND } from '../../shared/model/devices/objects.ts';
import { KIND, type KubeObject } from '../../shared/model/kinds.ts';
import { systemClock } from '../../shared/platform/clock.ts';
import { csiNode, pod, volume, volumeClaim } from '../builders/index.ts';
import { EBS } from './planning.ts';

const RUNTIME_CLASS = {
  group: 'node.k8s.io',
  version: 'v1',
  kind: 'RuntimeClass',
  plural: 'runtimeclasses',
  namespaced: false,
};
const SELECTED_NODE = 'volume.kubernetes.io/selected-node';

const kindOf = ({ kind }: KubeObject) =>
  [RUNTIME_CLASS, ...Object.values(KIND), ...Object.values(DEVICE_KIND)].find((each) => each.kind === kind);

/**
 * A ticket is an extended resource. A pod that requests one can go only to the nodes that have it.
 * Node affinity would do that too, but it would also change which domains a spread counts.
 */
export const ticket = (name: string) => `ticket.test/${name}`;

export function withTicket(spec, name: string) {
  const [{ resources, ...first }, ...rest] = spec.containers;
  const limits = { ...resources?.limits, [ticket(name)]: '1' };
  return { ...spec, containers: [{ ...first, resources: { ...resources, limits } }, ...rest] };
}

/** With no PersistentVolume controller, nothing else says that a claim's binding is complete. */
export function boundClaim(name: string, namespace: string) {
  return volumeClaim(name, { namespace, volumeName: name, annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } });
}

export const sliceOf = (nodeName: string, driver: string, devices: readonly object[]) => ({
  apiVersion: 'resource.k8s.io/v1',
  kind: 'ResourceSlice',
  metadata: { name: `${nodeName}-${driver}` },
  spec: { driver, nodeName, pool: { name: nodeName, generation: 1, resourceSliceCount: 1 }, devices },
});

export type Answer = { node: string; refusal?: undefined } | { node?: undefined; refusal: string };

/** kube-scheduler on a control plane with no controllers and no kubelets, so it is all that acts. */
export async function startScheduler({ devices = false } = {}) {
  const controlPlane = await startControlPlane({ controllers: false });
  const transport = connect({ text: controlPlane.kubeconfig });
  const kube = createKube(transport);
  const stopping = new AbortController();
  const changes = new EventEmitter().setMaxListeners(0);
  const following = { transport, clock: systemClock, signal: stopping.signal };
  // Each claim has the name of its pod.
  const [pods, claims] = [KIND.pod, KIND.volumeClaim].map((kind) =>
    follow(following, kind, (key) => changes.emit(key)),
  );

  async function create(object: KubeObject): Promise<KubeObject> {
    const written = await kube.create(kindOf(object), object);
    if (written.outcome !== 'written') throw new Error(`${object.kind} ${object.metadata.name} is there already.`);
    return written.object;
  }

  const remove = (object: KubeObject, gracePeriodSeconds = 0) =>
    kube.delete(kindOf(object), Object(object.metadata), { uid: object.metadata.uid, gracePeriodSeconds });

  /** A pod whose volume is yet to be made is never bound here, but the scheduler holds its place and names the node on the claim. */
  function answerFor(key: string): Answer | undefined {
    const { spec, status } = Object(pods.get(key));
    const node = spec?.nodeName ?? Object(claims.get(key)?.metadata.annotations)[SELECTED_NODE];
    // All of some devices, against a constraint, is an error to the scheduler and not a mere refusal.
    const refusal = status?.conditions?.find(
      ({ reason, message }) => reason === 'Unschedulable' || /claim constraint would not/.test(message),
    )?.message;
    return node ? { node } : refusal && { refusal };
  }

  /** A pod that is refused is taken away, so that it is not tried again. */
  async function ask(object: KubeObject): Promise<Answer> {
    const created = await create(object);
    const key = `${object.metadata.namespace}/${object.metadata.name}`;
    while (!answerFor(key)) await once(changes, key);
    const answer = answerFor(key);
    if (answer.refusal) await remove(created);
    return answer;
  }

  async function canaryDevice(name: string) {
    const driver = `${name}.test`;
    const requests = [{ name, exactly: { deviceClassName: name } }];
    await create({
      kind: 'DeviceClass',
      metadata: { name },
      spec: { selectors: [{ cel: { expression: `device.driver == '${driver}'` } }] },
    });
    await create(sliceOf(name, driver, [{ name }]));
    await create({ kind: 'ResourceClaim', metadata: { name, namespace: 'default' }, spec: { devices: { requests } } });
    return { resourceClaims: [{ name, resourceClaimName: name }] };
  }

  let canaries = 0;
  /** Watches keep their order, so once this pod is bound the scheduler has seen every earlier node and volume. */
  async function sendCanary(): Promise<void> {
    const name = `canary-${canaries++}`;
    const allocatable = { cpu: '1', memory: '1Gi', pods: '1', [ticket(name)]: '1' };
    const node = { kind: 'Node', metadata: { name }, status: { allocatable, capacity: allocatable } };
    await Promise.all([csiNode(name, 1, EBS), node, volume(name), boundClaim(name, 'default')].map(create));
    const claiming = devices ? await canaryDevice(name) : {};
    const { spec, ...canary } = pod(name, { volumeClaims: [name], spec: claiming });
    for (let attempt = 0; ; attempt++) {
      const metadata = { name: `${name}-${attempt}`, namespace: 'default' };
      if ((await ask({ ...canary, metadata, spec: withTicket(spec, name) })).node) return;
    }
  }

  let sent = Promise.resolve();
  let next: Promise<void> | undefined;
  /** Callers who come while one canary is out share the next. */
  function caughtUp(): Promise<void> {
    next ??= sent.then(() => {
      next = undefined;
      sent = sendCanary();
      return sent;
    });
    return next;
  }

  async function stop(): Promise<void> {
    stopping.abort();
    await controlPlane.stop();
  }

  return {
    create,
    get: (object: KubeObject) => kube.get(kindOf(object), Object(object.metadata)),
    remove,
    ask,
    caughtUp,
    stop,
  };
}

export type Scheduler = Awaited<ReturnType<typeof startScheduler>>;

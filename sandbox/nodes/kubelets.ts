import { z } from 'zod';
import { createKube } from '../../shared/kube/client.ts';
import type { KubeTransport } from '../../shared/kube/kube.ts';
import { KIND } from '../../shared/model/kinds.ts';
import type { Labels } from '../../shared/model/labels.ts';
import { type Resources, toResourceList } from '../../shared/model/resources.ts';
import type { Taint } from '../../shared/model/taints.ts';
import { toTimestamp } from '../../shared/model/time.ts';
import type { Clock } from '../../shared/platform/clock.ts';
import { follow } from '../follow.ts';
import { createTimers, type Timers } from '../timers.ts';
import { workQueue } from '../work-queue.ts';
import { type DriverFacts, publishSlices } from './device-drivers.ts';
import { type NodeImages, runPods } from './pod-runner.ts';

/** What a kubelet registers. */
export interface NodeFacts {
  readonly name: string;
  readonly providerId: string;
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly capacity: Resources;
  readonly allocatable: Resources;
  /** Extended resources, which appear only once the node is Ready. */
  readonly devices?: Resources;
  /** Each publishes its devices a little after the node is Ready. */
  readonly drivers?: readonly DriverFacts[];
  /** By CSI driver. */
  readonly volumeLimits?: Readonly<Record<string, number>>;
  readonly images?: NodeImages;
  /** No pod here ever becomes Ready. */
  readonly podsCrash?: boolean;
}

export interface Kubelet {
  /** It starts as not Ready. */
  setReady(ready: boolean): void;
  /** It stops running pods, and after a while its Node's readiness is Unknown. */
  die(): void;
  /** As a cloud controller would, removes its Node once that is Unknown. */
  machineGone(): void;
}

export interface KubeletsOptions {
  readonly transport: KubeTransport;
  readonly clock: Clock;
  /** Taints that some agent lifts from a Ready node. By default, those whose key ends in `agent-not-ready`. */
  readonly lifts?: (taintKey: string, node: string) => boolean;
}

/** Any number of simulated kubelets for one cluster, on any infrastructure. */
export interface Kubelets {
  readonly timers: Timers;
  boot(facts: NodeFacts): Kubelet;
  stop(): void;
}

type Readiness = 'True' | 'False' | 'Unknown';

interface State {
  readonly facts: NodeFacts;
  registered: boolean;
  alive: boolean;
  gone: boolean;
  readiness: Readiness;
  reported: Readiness | undefined;
}

/** How long the control plane takes to miss a kubelet. These send no heartbeats, so they say it for it. */
const SILENCE_MS = 40_000;
const DRIVER_START_MS = 2000;
const REASONS = { True: 'KubeletReady', False: 'KubeletNotReady', Unknown: 'NodeStatusUnknown' };

const liveNode = z.object({
  metadata: z.object({
    name: z.string(),
    uid: z.string(),
    resourceVersion: z.string(),
    deletionTimestamp: z.string().optional(),
  }),
  spec: z.object({ taints: z.array(z.looseObject({ key: z.string() })).default([]) }),
});

export function startKubelets(options: KubeletsOptions): Kubelets {
  const { transport, clock, lifts = (key) => key.endsWith('agent-not-ready') } = options;
  const timers = createTimers(clock);
  const source = { transport, clock, signal: timers.signal };
  const kube = createKube(transport, { clock });
  const states = new Map<string, State>();

  const statusOf = ({ facts, readiness }: State) => {
    const devices = readiness === 'True' ? facts.devices : {};
    const now = toTimestamp(clock.now());
    const times = { lastHeartbeatTime: now, lastTransitionTime: now };
    return {
      capacity: toResourceList({ ...facts.capacity, ...devices }),
      allocatable: toResourceList({ ...facts.allocatable, ...devices }),
      conditions: [{ type: 'Ready', status: readiness, reason: REASONS[readiness], ...times }],
    };
  };

  /** If the name is taken, the kubelet takes over that Node, old provider id and all. It never registers twice. */
  const register = async (state: State): Promise<void> => {
    const { name, labels, taints, providerId, volumeLimits = {} } = state.facts;
    const { readiness } = state;
    const node = { metadata: { name, labels }, spec: { providerID: providerId, taints }, status: statusOf(state) };
    const written = await kube.create(KIND.node, node);
    state.registered = true;
    if (written.outcome !== 'written') return look(name);
    state.reported = readiness;
    startDrivers(state);
    const drivers = Object.entries(volumeLimits).map(([driver, count]) => ({
      name: driver,
      nodeID: name,
      allocatable: { count },
    }));
    if (drivers.length === 0) return;
    const ownerReferences = [{ apiVersion: 'v1', kind: 'Node', name, uid: written.object.metadata.uid }];
    await kube.create(KIND.csiNode, { metadata: { name, ownerReferences }, spec: { drivers } });
  };

  const look = workQueue(timers, async (name) => {
    const state = states.get(name);
    if (state?.alive && !state.registered) return register(state);
    const node = liveNode.safeParse(nodes.get(name)).data;
    if (!state || !node) return;
    const { readiness } = state;
    const { metadata, spec } = node;
    if (state.reported !== readiness) {
      const { outcome } = await kube.patch(KIND.node, metadata, { status: statusOf(state) }, 'status');
      if (outcome === 'written') state.reported = readiness;
      if (state.reported === 'True') lookAtPodsOn(name);
      startDrivers(state);
    } else if (readiness === 'True' && spec.taints.some(({ key }) => lifts(key, metadata.name))) {
      await kube.patch(KIND.node, metadata, {
        spec: { taints: spec.taints.filter(({ key }) => !lifts(key, metadata.name)) },
      });
    } else if (readiness === 'Unknown' && state.gone && !metadata.deletionTimestamp) {
      await kube.delete(KIND.node, metadata, { uid: metadata.uid });
    }
  });
  function startDrivers({ reported, facts }: State): void {
    if (reported === 'True' && facts.drivers?.length) timers.after(DRIVER_START_MS, () => publish(facts.name));
  }

  const publish = workQueue(timers, async (name) => {
    const node = liveNode.safeParse(nodes.get(name)).data;
    if (node) await publishSlices(kube, node.metadata, states.get(name)?.facts.drivers ?? []);
  });

  const nodes = follow(source, KIND.node, (name) => look(name));
  const lookAtPodsOn = runPods(source, kube, timers, (name) => {
    const state = states.get(name);
    return state?.alive
      ? { isReady: state.reported === 'True', podsCrash: state.facts.podsCrash, images: state.facts.images }
      : undefined;
  });

  return {
    timers,
    stop: timers.stop,
    boot(facts) {
      const state: State = {
        facts,
        registered: false,
        alive: true,
        gone: false,
        readiness: 'False',
        reported: undefined,
      };
      const change = (changes: Partial<State>): void => {
        Object.assign(state, changes);
        look(facts.name);
      };
      states.set(facts.name, state);
      look(facts.name);
      return {
        setReady(ready) {
          if (state.alive) change({ readiness: ready ? 'True' : 'False' });
        },
        die() {
          if (state.alive) timers.after(SILENCE_MS, () => change({ readiness: 'Unknown' }));
          state.alive = false;
        },
        machineGone: () => change({ gone: true }),
      };
    },
  };
}

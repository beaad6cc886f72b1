import { messageOf } from '../../shared/kube/kube.ts';
import { EBS_DRIVER } from '../../shared/model/kubernetes/storage.ts';
import type { Ec2 } from '../aws/ec2/ec2.ts';
import type { Instance } from '../aws/ec2/state.ts';
import { nodeFactsOf, realMemoryMib } from './ec2-node.ts';
import { type Kubelet, type KubeletsOptions, startKubelets } from './kubelets.ts';
import { readUserData } from './user-data.ts';

/** How one machine differs from a healthy one. */
export interface Quirks {
  readonly neverRegisters?: boolean;
  readonly neverReady?: boolean;
  readonly noDevices?: boolean;
  /** As on a bad image: its Node is Ready, and every pod there starts, crashes and is never Ready. */
  readonly podsCrash?: boolean;
  /** The capacity that its kubelet reports. */
  readonly memoryMib?: number;
  /** The attach limit that its CSINode reports. */
  readonly ebsVolumes?: number;
}

export interface NodeBehaviour extends Pick<KubeletsOptions, 'lifts'> {
  /** From `running` to a Node. @default 1000 */
  readonly registerMs?: number;
  /** From a Node to Ready. @default 500 */
  readonly readyMs?: number;
  readonly quirks?: (instance: Instance) => Quirks | undefined;
}

export interface NodesOptions extends KubeletsOptions, NodeBehaviour {
  /** Each account that this cluster's nodes may come from. */
  readonly ec2: Ec2 | readonly Ec2[];
  /** Only an instance whose user data names this cluster joins it. */
  readonly cluster: { readonly name: string; readonly endpoint: string };
}

export interface Nodes {
  /** By instance id. */
  readonly kubelets: ReadonlyMap<string, Kubelet>;
  /** Why an instance did not join, by its id. */
  readonly failures: ReadonlyMap<string, string>;
  stop(): void;
}

/** Boots a simulated kubelet on each instance that starts running, and ends it with the instance. */
export function startNodes(options: NodesOptions): Nodes {
  const { cluster, registerMs = 1000, readyMs = 500 } = options;
  const host = startKubelets(options);
  const kubelets = new Map<string, Kubelet>();
  const failures = new Map<string, string>();

  const boot = (instance: Instance): void => {
    const { neverRegisters, neverReady, noDevices, podsCrash, memoryMib, ebsVolumes } =
      options.quirks?.(instance) ?? {};
    if (instance.state !== 'running' || neverRegisters) return;
    const learned = readUserData(Buffer.from(instance.launchedWith.UserData ?? '', 'base64').toString());
    const { clusterName = cluster.name, endpoint = cluster.endpoint } = learned;
    if (clusterName !== cluster.name || endpoint !== cluster.endpoint) {
      throw new Error(`Its user data names the cluster ${clusterName} at ${endpoint}.`);
    }
    const facts = nodeFactsOf(instance, learned, memoryMib ?? realMemoryMib(instance.spec));
    const kubelet = host.boot({
      ...facts,
      podsCrash,
      ...(noDevices && { devices: {} }),
      ...(ebsVolumes && { volumeLimits: { [EBS_DRIVER]: ebsVolumes } }),
    });
    kubelets.set(instance.id, kubelet);
    if (!neverReady) host.timers.after(readyMs, () => kubelet.setReady(true));
  };

  const onChange = (instance: Instance): void => {
    if (instance.state === 'running') {
      host.timers.after(registerMs, () => {
        try {
          boot(instance);
        } catch (error) {
          failures.set(instance.id, messageOf(error));
        }
      });
      return;
    }
    kubelets.get(instance.id)?.die();
    if (instance.state === 'terminated') kubelets.get(instance.id)?.machineGone();
  };
  const subscriptions = [options.ec2].flat().map((ec2) => ec2.onChange(onChange));

  return {
    kubelets,
    failures,
    stop() {
      for (const unsubscribe of subscriptions) unsubscribe();
      host.stop();
    },
  };
}

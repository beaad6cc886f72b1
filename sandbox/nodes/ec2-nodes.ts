import { messageOf } from '../../shared/kube/kube.ts';
import { EBS_DRIVER } from '../../shared/model/kubernetes/storage.ts';
import type { Ec2 } from '../aws/ec2/ec2.ts';
import type { Instance } from '../aws/ec2/state.ts';
import { nodeFactsOf, realMemoryMib } from './ec2-node.ts';
import { type Kubelet, type KubeletsOptions, startKubelets } from './kubelets.ts';
import { readFirstBoot, readUserData } from './user-data.ts';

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
  /** How long the pulls of a pod's images take, or those of a script. @default 0 */
  readonly pullMs?: number;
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
  const { cluster, registerMs = 1000, readyMs = 500, pullMs = 0 } = options;
  const host = startKubelets(options);
  const kubelets = new Map<string, Kubelet>();
  const failures = new Map<string, string>();

  const boot = (instance: Instance, ec2: Ec2): void => {
    const { neverRegisters, neverReady, noDevices, podsCrash, memoryMib, ebsVolumes } =
      options.quirks?.(instance) ?? {};
    if (instance.state !== 'running' || neverRegisters) return;
    const userData = Buffer.from(instance.launchedWith.UserData ?? '', 'base64').toString();
    const learned = readUserData(userData);
    const { pulled, powersOff } = readFirstBoot(userData);
    if (powersOff && instance.restartedAt === undefined) {
      host.timers.after(pulled.length > 0 ? pullMs : 0, () => ec2.powerOff(instance.id));
      return;
    }
    if (powersOff && !userData.includes('application/node.eks.aws'))
      throw new Error('Only nodeadm runs again on a second boot.');
    const { clusterName = cluster.name, endpoint = cluster.endpoint } = learned;
    if (clusterName !== cluster.name || endpoint !== cluster.endpoint) {
      throw new Error(`Its user data names the cluster ${clusterName} at ${endpoint}.`);
    }
    const facts = nodeFactsOf(instance, learned, memoryMib ?? realMemoryMib(instance.spec));
    const kubelet = host.boot({
      ...facts,
      podsCrash,
      images: { pulled, pullMs },
      ...(noDevices && { devices: {}, drivers: [] }),
      ...(ebsVolumes && { volumeLimits: { [EBS_DRIVER]: ebsVolumes } }),
    });
    kubelets.set(instance.id, kubelet);
    if (!neverReady) host.timers.after(readyMs, () => kubelet.setReady(true));
  };

  const onChange = (instance: Instance, ec2: Ec2): void => {
    if (instance.state === 'running') {
      host.timers.after(registerMs, () => {
        try {
          boot(instance, ec2);
        } catch (error) {
          failures.set(instance.id, messageOf(error));
        }
      });
      return;
    }
    kubelets.get(instance.id)?.die();
    if (instance.state === 'terminated') kubelets.get(instance.id)?.machineGone();
  };
  const subscriptions = [options.ec2].flat().map((ec2) => ec2.onChange((instance) => onChange(instance, ec2)));

  return {
    kubelets,
    failures,
    stop() {
      for (const unsubscribe of subscriptions) unsubscribe();
      host.stop();
    },
  };
}

import { InputError } from '../../shared/model/input-error.ts';
import { readPool } from '../../shared/model/kubernetes/index.ts';
import { furnish, grantsFor } from '../aws/furnish.ts';
import { locate } from '../live/programs.ts';
import type { NodeBehaviour } from '../nodes/ec2-nodes.ts';
import { liveStage } from './live-stage.ts';
import { memoryStage } from './memory-stage.ts';
import type { Script } from './script.ts';
import type { Stage } from './stage.ts';

export interface DemoOptions {
  readonly filename?: readonly string[];
  readonly keep?: boolean;
  readonly crds?: string;
  readonly world: 'live' | 'memory';
}

/** A world that is ready for a story. */
export interface Venue {
  readonly stage: Stage;
  /** Shell commands with which to look around. */
  readonly directions: readonly string[];
  close(): Promise<void>;
}

type Write = (line: string) => void;

/** Whatever would lift a pool's startup taints is taken to be installed. */
function nodesFor({ settings }: Script): NodeBehaviour {
  const pools = settings.filter(({ kind }) => kind === 'NodePool').map(readPool);
  const keys = pools.flatMap(({ spec }) => spec.template.spec.startupTaints ?? []).map(({ key }) => key);
  return { lifts: (key) => keys.includes(key) };
}

async function openLive({ crds }: DemoOptions, script: Script, write: Write): Promise<Venue> {
  write(
    'Starting etcd, kube-apiserver, kube-scheduler and kube-controller-manager. AWS and the kubelets are stand-ins.',
  );
  // The emulators need a newer Node than the in-memory world does.
  const { startWorld } = await import('../live/sandbox.ts');
  const world = await startWorld({
    clusters: [{ name: 'sandbox', ...grantsFor(script.settings) }],
    nodes: nodesFor(script),
  });
  try {
    furnish(world.aws, script.settings);
    if (crds) await world.kubectl('create', '-f', crds);
    write("Deploying Joiner's CloudFormation template and Lambda bundles, with IAM and RBAC enforced.");
    const stage = liveStage({ ...world, hub: await world.deploy() });
    const directions = [
      `export KUBECONFIG=${world.controlPlane.kubeconfigPath}`,
      `${locate('kubectl')} get nodepools,nodeclaims,nodes,pods`,
      `tail -f ${world.logPath}`,
    ];
    return { stage, directions, close: world.stop };
  } catch (error) {
    await world.stop();
    throw error;
  }
}

async function openMemory({ filename, keep, crds }: DemoOptions, script: Script, write: Write): Promise<Venue> {
  if (keep || crds) {
    const problem = 'It needs a real control plane, and this is the in-memory world.';
    throw new InputError({ where: keep ? '--keep' : '--crds', problem, fix: 'Leave it out.' });
  }
  write("This is the in-memory world: Joiner's real handlers, with Kubernetes and AWS simulated on a virtual clock.");
  const { simulate } = await import('../memory/world.ts');
  const world = simulate([], { instanceTypes: filename && 'all', nodes: nodesFor(script) });
  furnish(world.aws, script.settings);
  return { stage: memoryStage(world), directions: [], close: async () => {} };
}

export const openVenue = (options: DemoOptions, script: Script, write: Write): Promise<Venue> =>
  (options.world === 'live' ? openLive : openMemory)(options, script, write);

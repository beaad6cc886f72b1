import { setTimeout } from 'node:timers/promises';
import { censusOf } from '../../sandbox/demo/live-stage.ts';
import { follow } from '../../sandbox/follow.ts';
import { startWorld } from '../../sandbox/live/sandbox.ts';
import { simulate } from '../../sandbox/memory/world.ts';
import { createKube } from '../../shared/kube/client.ts';
import { objectMeta } from '../../shared/model/api/metadata.ts';
import { KIND, type KubeObject } from '../../shared/model/kinds.ts';
import { withWorkloadPods } from '../../shared/model/kubernetes/workload-pods.ts';
import { MINUTE_MS, SECOND_MS } from '../../shared/model/time.ts';
import { systemClock } from '../../shared/platform/clock.ts';
import { viewOf } from '../../shared/view/reader.ts';
import { type Metered, startMeter } from '../meter.ts';
import { type BusyScript, patchesOf, STEP_SECONDS } from './script.ts';

/** After the stand-in's instance is running, which takes a second or more. Karpenter's nodes came 3 seconds after their launch. */
const NODES = { registerMs: 1.5 * SECOND_MS, readyMs: 0 };

export async function playInMemory({ pool, start, steps }: BusyScript): Promise<Metered> {
  const world = simulate([...pool, ...start], { instanceTypes: 'all', shortcut: true, nodes: NODES });
  await world.until(() => world.pods.length > 0 && world.pendingPods.length === 0);
  const meter = startMeter(world.ec2, () => world.now);
  world.store.pods.onChange(({ object }) => meter.see(object as unknown as KubeObject));
  for (const step of steps) {
    for (const [name, patch] of patchesOf(step)) world.patch('Deployment', name, patch);
    for (let second = 0; second < STEP_SECONDS; second++) {
      await world.advance({ seconds: 1 });
      meter.sample();
    }
  }
  return meter.read();
}

/** On a real control plane, in real time. */
export async function playLive({ pool, start, steps }: BusyScript): Promise<Metered> {
  const world = await startWorld({ nodes: NODES });
  try {
    const kube = createKube(world.transport, { clock: systemClock });
    const census = censusOf(world, world.stopped);
    const pods = withWorkloadPods(viewOf(start, 0)).pods.length;
    await world.apply(start);
    await world.deploy();
    await world.apply(pool);
    await world.until('every pod to run', () => census().running === pods, {
      withinMs: 20 * MINUTE_MS,
      everyMs: SECOND_MS,
    });

    const meter = startMeter(world.ec2, systemClock.now);
    const seen = follow({ transport: world.transport, clock: systemClock, signal: world.stopped }, KIND.pod, (key) => {
      const pod = seen.get(key);
      if (pod) meter.see(pod);
    });
    const sampling = setInterval(meter.sample, SECOND_MS).unref();
    const startedAt = Date.now();
    for (const step of steps) {
      for (const [name, patch] of patchesOf(step)) {
        for (let outcome = 'conflict'; outcome === 'conflict'; ) {
          const { metadata } = (await kube.get(KIND.deployment, { namespace: 'default', name })) ?? {};
          ({ outcome } = await kube.patch(KIND.deployment, objectMeta.parse(metadata), patch));
        }
      }
      await setTimeout(startedAt + (step.atSeconds + STEP_SECONDS) * SECOND_MS - Date.now());
    }
    clearInterval(sampling);
    return meter.read();
  } finally {
    await world.stop();
  }
}

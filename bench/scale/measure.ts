import { setTimeout as sleep } from 'node:timers/promises';
import { sampleNotice } from '../../events/notices/samples.ts';
import { SHIFT_MS } from '../../functions/relay/handler.ts';
import { until } from '../../sandbox/live/until.ts';
import { FUNCTIONS, type FunctionName } from '../../shared/deployment/functions.ts';
import { MINUTE_MS, SECOND_MS } from '../../shared/model/time.ts';
import { readLeaseTable } from '../../shared/state/lease-table.ts';
import { CLUSTER, deployBare } from './deployment.ts';
import { type FunctionProcess, startFunction, type Usage } from './function-process.ts';
import { generateCluster } from './generated-cluster.ts';
import { serveCluster } from './replay-server.ts';

export const NEW_PODS = 1000;
export const WARM_UP_PODS = 50;
/** `relayMemoryMb` for a large cluster. */
const RELAY_MEMORY_MB = 512;
const PATIENCE = { withinMs: 10 * MINUTE_MS, everyMs: 200 };
const TICK = { version: 1, type: 'tick' };
const WAKE = { version: 1, type: 'wake', cluster: CLUSTER };

export interface Scale {
  /** Each step's use, by what it did. */
  readonly steps: Readonly<Record<string, Usage>>;
  readonly snapshotBytes: number;
  readonly listsAtHandOver: number;
  readonly claimsCreated: number;
}

interface PassOptions {
  readonly warm?: FunctionProcess;
  readonly message?: object;
  readonly step?: string;
}

/** Relays' shifts end at fixed times of day, and nothing here would start a successor. */
export async function awaitRoomInShift(neededMs: number): Promise<void> {
  const leftMs = SHIFT_MS - (Date.now() % SHIFT_MS);
  if (leftMs >= neededMs) return;
  console.error(`Waiting ${Math.ceil(leftMs / SECOND_MS)} s for the relay's next shift.`);
  await sleep(leftMs);
}

/** Runs the deployed bundles, one at a time, against a generated cluster of 30 pods a node. */
export async function measureScale(nodeCount: number): Promise<Scale> {
  const cluster = await generateCluster(nodeCount, Date.now());
  const server = await serveCluster(cluster);
  const { environmentOf, ports, stop } = await deployBare(server.url, cluster.instances);
  const running: FunctionProcess[] = [];
  const steps: Record<string, Usage> = {};
  const relayEntry = async () => (await readLeaseTable(ports, CLUSTER)).relay;
  const count = (request: RegExp): number => server.requests.filter((each) => request.test(each)).length;

  async function start(name: FunctionName, memoryMb = FUNCTIONS[name].memoryMb): Promise<FunctionProcess> {
    const started = await startFunction(name, memoryMb, environmentOf(name));
    running.push(started);
    return started;
  }

  async function pass(
    name: FunctionName,
    { warm, message = WAKE, step = `${name} pass` }: PassOptions = {},
  ): Promise<FunctionProcess> {
    const process = warm ?? (await start(name));
    steps[step] = await process.invoke(message, FUNCTIONS[name].timeoutSeconds * SECOND_MS);
    console.error(`${nodeCount} nodes: ${step} took ${((steps[step]?.wallMs ?? 0) / SECOND_MS).toFixed(2)} s`);
    const trouble = process.logs.find((line) =>
      /PassFailed|CollectionSkipped|ClusterUnreachable|"level":"ERROR"/.test(line),
    );
    if (trouble) throw new Error(`The ${name} pass failed, so its figures mean nothing: ${trouble}`);
    return process;
  }

  async function startRelay(step: string): Promise<FunctionProcess> {
    const relay = await start('relay', RELAY_MEMORY_MB);
    const startedAt = Date.now();
    relay.invoke(TICK, FUNCTIONS.relay.timeoutSeconds * SECOND_MS).catch(() => {});
    await until('a whole mirror', async () => ((await relayEntry())?.currentAt ?? 0) > startedAt, PATIENCE);
    steps[step] = await relay.usage();
    return relay;
  }

  async function published(change: () => unknown): Promise<void> {
    const before = (await relayEntry())?.snapshot;
    await change();
    await until('a new snapshot', async () => (await relayEntry())?.snapshot !== before, PATIENCE);
  }

  async function arrive(pods: number): Promise<void> {
    const arrivedAt = Date.now();
    for (const [plural, objects] of Object.entries(cluster.arrivals(pods))) server.replay(plural, objects);
    const isPublished = async () => {
      const entry = await relayEntry();
      return entry && (entry.wokeAt.provision ?? 0) > arrivedAt && entry.versions.Pod === server.versionOf('pods');
    };
    await until('the new pods to be published', isPublished, PATIENCE);
  }

  try {
    await awaitRoomInShift(MINUTE_MS + nodeCount * 30);
    const first = await startRelay('relay, first list');
    await published(() => pass('resolve'));
    for (const name of ['launch', 'collect', 'disrupt', 'terminate'] as const) (await pass(name)).stop();

    await arrive(WARM_UP_PODS);
    const provision = await pass('provision', { step: 'provision pass, cold' });
    // A tenth of the pods report in, as after a kubelet upgrade, and then the new ones come.
    const reporting = [...cluster.podsByNode.values()].flatMap((pods) => pods.slice(-3));
    server.replay(
      'pods',
      reporting.map((make) => make()),
    );
    await arrive(NEW_PODS);
    const claimsBefore = count(/^POST nodeclaims/);
    await pass('provision', { warm: provision });
    const claimsCreated = count(/^POST nodeclaims/) - claimsBefore;
    if (claimsCreated === 0) throw new Error('Provision bought nothing, so its figures mean nothing.');
    await pass('provision', { warm: provision, step: 'provision pass, again' });
    if (count(/^POST nodeclaims/) > claimsBefore + claimsCreated) throw new Error('Provision bought twice.');
    const instanceId = cluster.instances[0]?.id;
    await pass('interrupt', { message: sampleNotice('spotWarning', { instanceId, time: new Date().toISOString() }) });
    steps['relay, whole run'] = await first.usage();

    first.stop();
    const leaseTable = await readLeaseTable(ports, CLUSTER);
    const snapshotBytes = (await ports.bucket.get(leaseTable.relay?.snapshot ?? ''))?.length ?? Number.NaN;
    if (leaseTable.relay) await leaseTable.swap('relay', { ...leaseTable.relay, until: 0 });
    const listsBefore = count(/^list/);
    await startRelay('relay, hand-over');
    return { steps, snapshotBytes, claimsCreated, listsAtHandOver: count(/^list/) - listsBefore };
  } finally {
    for (const each of running) each.stop();
    await Promise.all([stop(), server.close()]);
  }
}

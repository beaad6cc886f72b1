import { buildBundles } from '../../infra/bundles/build.ts';
import { until } from '../../sandbox/live/until.ts';
import { MAX_CLUSTERS_A_RELAY, relayMemoryFor } from '../../shared/config/relay-size.ts';
import { FUNCTIONS } from '../../shared/deployment/functions.ts';
import { MINUTE_MS, SECOND_MS } from '../../shared/model/time.ts';
import { readLeaseTable } from '../../shared/state/lease-table.ts';
import { deployBare } from './deployment.ts';
import { type FunctionProcess, startFunction, type Usage } from './function-process.ts';
import { generateCluster } from './generated-cluster.ts';
import { awaitRoomInShift } from './measure.ts';
import { serveCluster } from './replay-server.ts';

/** With their pods, claims and workloads, about 5,000 objects. */
const NODES = 143;
const PATIENCE = { withinMs: 5 * MINUTE_MS, everyMs: 3000 };

export interface SharedRelay {
  readonly steps: Readonly<Record<string, Usage>>;
  readonly objectsEach: number;
}

/** The deployed bundle, at its default size, with as many ordinary clusters as one relay takes. */
export async function measureSharedRelay(): Promise<SharedRelay> {
  const names = Array.from({ length: MAX_CLUSTERS_A_RELAY }, (_, index) => `cluster-${index}`);
  const cluster = await generateCluster(NODES, Date.now());
  const server = await serveCluster(cluster);
  const { environmentOf, ports, stop } = await deployBare(server.url, [], names);
  const leaseTables = () => Promise.all(names.map((name) => readLeaseTable(ports, name)));
  const running: FunctionProcess[] = [];

  async function start(): Promise<FunctionProcess> {
    const relay = await startFunction('relay', relayMemoryFor(names.length), environmentOf('relay'));
    const startedAt = Date.now();
    running.push(relay);
    const shift = relay.invoke({ version: 1, type: 'tick' }, FUNCTIONS.relay.timeoutSeconds * SECOND_MS);
    const areWhole = async () => (await leaseTables()).every(({ relay }) => (relay?.currentAt ?? 0) > startedAt);
    await Promise.race([shift, until('every mirror to be whole', areWhole, PATIENCE)]).catch((cause) => {
      throw new Error(`The relay failed:\n${relay.logs.slice(-5).join('\n')}`, { cause });
    });
    return relay;
  }

  try {
    await buildBundles();
    await awaitRoomInShift(3 * MINUTE_MS);
    const first = await start();
    const listed = await first.usage();
    // A tenth of every cluster's pods report in.
    server.replay(
      'pods',
      [...cluster.podsByNode.values()].flatMap((pods) => pods.slice(-3).map((make) => make())),
    );
    const sawAll = async () =>
      (await leaseTables()).every(({ relay }) => relay?.versions.Pod === server.versionOf('pods'));
    await until('the changes to be seen', sawAll, PATIENCE);
    const whole = await first.usage();
    first.stop();

    const left = await leaseTables();
    for (const each of left) if (each.relay) await each.swap('relay', { ...each.relay, until: 0 });
    const steps = { 'first lists': listed, 'whole run': whole, 'hand-over': await (await start()).usage() };
    return { steps, objectsEach: left[0]?.relay?.objects ?? 0 };
  } finally {
    for (const each of running) each.stop();
    await Promise.all([stop(), server.close()]);
  }
}

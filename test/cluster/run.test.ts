// @module-tag slow
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { CreateQueueCommand, SendMessageCommand } from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { sampleNotice } from '../../events/notices/samples.ts';
import { startWorld, type World } from '../../sandbox/live/sandbox.ts';
import { clusterManifests } from '../../shared/config/manifests/cluster-manifests.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { QueueClient } from '../../shared/state/backends/sqs.ts';
import { deployment, ec2NodeClass, nodePool } from '../builders/index.ts';

describe('joiner run, as a process, on a real control plane', () => {
  const logs = [];
  let world: World;
  let joiner: ChildProcess;
  let sqs: QueueClient;
  let QueueUrl: string;

  const until = (what, check) =>
    world.until(what, check, { everyMs: 300 }).catch((cause) => {
      throw new Error([cause.message, ...logs.slice(-15).map((line) => JSON.stringify(line))].join('\n'));
    });
  const running = async () =>
    (await world.kube.list(KIND.pod)).filter(({ status }) => status.phase === 'Running').length;
  const get = (path) => fetch(`http://127.0.0.1:${logs.find(({ listening }) => listening).listening.port}${path}`);
  const web = (replicas) => deployment('web', { replicas, cpu: '1', onePer: 'kubernetes.io/hostname' });

  beforeAll(async () => {
    world = await startWorld({
      instanceTypes: ['c6i.large', 'm6i.large'],
      clusters: [{ name: 'sandbox', selfManaged: true }],
    });
    await world.apply(clusterManifests());
    await world.kubectl('wait', '--for=condition=Established', '--timeout=120s', 'crd', '--all');
    sqs = new QueueClient(world.endpoint.clientConfig());
    ({ QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName: 'notices' })));

    const { directory, kubeconfigFor } = world.controlPlane;
    const cluster = {
      name: 'sandbox',
      kubeconfig: { file: 'joiner.kubeconfig' },
      join: world.entry.join,
      interruptionQueue: 'notices',
    };
    writeFileSync(join(directory, 'joiner.kubeconfig'), kubeconfigFor({ username: 'joiner', groups: ['joiner'] }));
    writeFileSync(join(directory, 'joiner.yaml'), JSON.stringify({ clusters: [cluster] }));
    const args = [join(import.meta.dirname, '../../cli/main.ts'), 'run', '--listen', '127.0.0.1:0'];
    joiner = spawn(process.execPath, args, {
      cwd: directory,
      env: world.endpoint.environment(),
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    createInterface(joiner.stdout).on('line', (line) => logs.push(JSON.parse(line)));
  });

  afterAll(async () => {
    joiner?.kill('SIGKILL');
    await world?.stop();
  });

  it('buys a node for a pod, and is ready', async () => {
    await world.apply([ec2NodeClass(), nodePool('general', { capacityTypes: ['spot'] }), web(1)]);
    await until('the pod to run', async () => (await running()) === 1);
    expect([(await get('/healthz')).status, (await get('/readyz')).status]).toEqual([200, 200]);
  });

  it('survives a restart of the API server', async () => {
    await world.controlPlane.stopApiServer();
    await until('the watch to break', () => logs.some(({ message }) => message.startsWith('Lost the watch on pods')));
    await world.controlPlane.startApiServer();
    await world.apply([web(2)]);
    await until('both pods to run', async () => (await running()) === 2);
    await until('the mirror to be whole', async () => /state_synced\S+ 1/.test(await (await get('/metrics')).text()));
    expect(world.ec2.everLaunched).toHaveLength(2);
  });

  it('replaces a node that its queue warns of', async () => {
    const [{ id: instanceId }] = world.ec2.everLaunched;
    const notice = sampleNotice('spotWarning', { instanceId, time: new Date().toISOString() });
    await sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: JSON.stringify(notice) }));
    await until('the node to go', () => logs.some(({ reason }) => reason === 'Terminated'));
    await until('both pods to run again', async () => (await running()) === 2);
    expect(world.ec2.alive.map(({ id }) => id)).not.toContain(instanceId);
  });

  it("counts all that under Karpenter's names", async () => {
    const lines = (await (await get('/metrics')).text()).split('\n');
    expect(lines).toEqual(
      expect.arrayContaining([
        'karpenter_nodeclaims_created_total{cluster="sandbox",nodepool="general"} 3',
        'karpenter_nodes_created_total{cluster="sandbox",nodepool="general"} 3',
        'karpenter_interruption_received_messages_total{cluster="sandbox",message_type="spot_interrupted"} 1',
        'karpenter_interruption_deleted_messages_total{cluster="sandbox"} 1',
        'joiner_terminations_total{cluster="sandbox",nodepool="general",cause="SpotInterrupted"} 1',
        'joiner_leader{cluster="sandbox"} 1',
        expect.stringMatching(/^karpenter_pods_startup_duration_seconds_count\S+ [1-3]$/),
      ]),
    );
  });

  it('stops cleanly on SIGTERM, and gives up its Lease', async () => {
    joiner.kill('SIGTERM');
    expect(await once(joiner, 'exit')).toEqual([0, null]);
    const lease = await world.kube.get(KIND.lease, { namespace: 'joiner-system', name: 'joiner-leader' });
    expect(lease.spec.holderIdentity).toBeUndefined();
  });
});

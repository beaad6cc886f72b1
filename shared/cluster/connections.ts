import { readFileSync } from 'node:fs';
import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { z } from 'zod';
import type { AwsTarget, ClusterConfig, Connection } from '../deployment/cluster-config.ts';
import { createKube } from '../kube/client.ts';
import type { Connect, Kubeconfig } from '../kube/connect.ts';
import { eksKubeconfig, eksToken } from '../kube/eks.ts';
import type { KubeTransport } from '../kube/kube.ts';
import { InputError } from '../model/input-error.ts';
import { KIND } from '../model/kinds.ts';
import { MINUTE_MS } from '../model/time.ts';
import type { AwsAccess } from '../platform/aws.ts';
import type { Clock } from '../platform/clock.ts';
import { createCache } from '../platform/ports.ts';
import { accountsOf } from '../providers/registry.ts';
import type { Servers } from './servers.ts';

/** Well inside an EKS token's 15 minutes. */
const CREDENTIALS_LIFE_MS = 5 * MINUTE_MS;

export interface Connections {
  /** `eks` is where, and as whom, an EKS cluster is reached. `hub` holds a Cluster API kubeconfig Secret. */
  open(connection: Connection, via?: { readonly eks?: AwsTarget; readonly hub?: KubeTransport }): KubeTransport;
  serversOf(cluster: ClusterConfig): Servers<KubeTransport>;
}

interface Source extends Kubeconfig {
  readonly token?: string;
}

const kubeconfigSecret = z.object({ data: z.object({ value: z.string() }) });

/** Credentials are read again every few minutes and after any refusal, so a rotation needs no restart. */
export function createConnections(ports: { aws: AwsAccess; clock: Clock; connect: Connect }): Connections {
  const { aws, clock, connect } = ports;
  const sources = createCache<Source>(clock, CREDENTIALS_LIFE_MS);
  const transports = new Map<string, { text?: string; transport: KubeTransport }>();

  async function fromHub(secret: { namespace: string; name: string }, hub?: KubeTransport): Promise<Source> {
    const origin = `Secret ${secret.namespace}/${secret.name}`;
    const found = kubeconfigSecret.safeParse(hub && (await createKube(hub, { clock }).get(KIND.secret, secret)));
    if (found.success)
      return { text: Buffer.from(found.data.data.value, 'base64').toString(), origin, selfContained: true };
    throw new InputError({
      where: origin,
      problem: 'The management cluster has no such Secret with a "value" key.',
      fix: 'Name the "<cluster>-kubeconfig" Secret that Cluster API keeps, and give the cluster a clusterApi connection.',
    });
  }

  const open: Connections['open'] = (connection, { eks, hub } = {}) => {
    async function load(): Promise<Source> {
      if ('inCluster' in connection) return connection;
      if ('file' in connection) return { ...connection, text: readFileSync(connection.file, 'utf8') };
      if ('clusterApiSecret' in connection) return fromHub(connection.clusterApiSecret, hub);
      if ('eks' in connection) {
        const cluster = { ...eks, name: connection.eks };
        return { text: await eksKubeconfig(aws, cluster), token: await eksToken(aws, cluster, clock.now()) };
      }
      const { secretId, context } = connection;
      const secret = await aws.client(SecretsManagerClient).send(new GetSecretValueCommand({ SecretId: secretId }));
      const text = secret.SecretString ?? Buffer.from(secret.SecretBinary ?? []).toString();
      return { text, context, origin: `Secret ${secretId}`, selfContained: true };
    }

    const key = JSON.stringify([connection, eks]);
    const attempt: KubeTransport = async (request) => {
      const { token, ...kubeconfig } = await sources.get(key, load);
      let kept = transports.get(key);
      if (!kept || kept.text !== kubeconfig.text) kept = { text: kubeconfig.text, transport: connect(kubeconfig) };
      transports.set(key, kept);
      if (!token) return kept.transport(request);
      return kept.transport({ ...request, headers: { ...request.headers, authorization: `Bearer ${token}` } });
    };

    return async (request) => {
      try {
        const response = await attempt(request);
        if (response.status !== 401) return response;
        for await (const _ of response.body);
        sources.forget(key);
        return await attempt(request);
      } catch (error) {
        // A new endpoint or CA shows only as a connection that fails.
        if (!request.signal?.aborted) sources.forget(key);
        throw error;
      }
    };
  };

  function serversOf(cluster: ClusterConfig): Servers<KubeTransport> {
    const { connections } = cluster;
    const [{ region, roleArn } = {}] = accountsOf(cluster);
    const eks = { region, roleArn };
    const management = connections.clusterApi ?? connections.pools;
    const hub = management && !('clusterApiSecret' in management) ? open(management, { eks }) : undefined;
    const nodes = open(connections.nodes, { eks, hub });
    const pools = connections.pools ? open(connections.pools, { eks, hub }) : nodes;
    return { nodes, pools, clusterApi: (connections.clusterApi && hub) ?? pools };
  }

  return { open, serversOf };
}

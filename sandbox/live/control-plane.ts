import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { asList, type KubectlResult, kubectl, mustRun } from './kubectl.ts';
import { freePort, LOOPBACK } from './loopback.ts';
import { locate, type Program, startProgram } from './programs.ts';
import { type Authenticate, serveTokenReviews, type User } from './token-review.ts';
import { until } from './until.ts';

export interface ControlPlaneOptions {
  /** @default true */
  readonly scheduler?: boolean;
  /**
   * For thousands of pods: kube-scheduler keeps its default limit of 50 requests a second, which is otherwise lifted,
   * and may write no Events, which would be a third of the API server's work. @default false
   */
  readonly throttledScheduler?: boolean;
  /** Without controllers, a new Node gets no not-ready taint, since nothing would lift it. @default true */
  readonly controllers?: boolean;
  /** Asked about each bearer token that the control plane did not issue. */
  readonly authenticate?: Authenticate;
}

export interface ControlPlane {
  readonly url: string;
  /** PEM. */
  readonly caBundle: string;
  /** Holds logs and data, and goes with `stop`. */
  readonly directory: string;
  /** An administrator's, as text and as a file. */
  readonly kubeconfig: string;
  readonly kubeconfigPath: string;
  /** For a user who may do only what RBAC grants. */
  kubeconfigFor(user: User): string;
  /** As the administrator. A failure is a result, not a throw. */
  kubectl(args: readonly string[], stdin?: string): Promise<KubectlResult>;
  stopApiServer(): Promise<void>;
  startApiServer(): Promise<void>;
  stop(): Promise<void>;
}

export const SERVICE_CIDR = '172.20.0.0/16';

const PROGRAMS = ['etcd', 'kube-apiserver', 'kube-scheduler', 'kube-controller-manager', 'kubectl'];
const CONTROLLERS = [
  ...['deployment', 'replicaset', 'replicationcontroller', 'daemonset', 'statefulset', 'job', 'cronjob'],
  ...['disruption', 'garbagecollector', 'podgc', 'namespace', 'serviceaccount', 'resourcequota'],
  ...['nodelifecycle', 'taint-eviction-controller', 'clusterrole-aggregation'],
  ...['persistentvolume-binder', 'attachdetach', 'pvc-protection', 'pv-protection', 'resource-claim-controller'],
];
const RBAC = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'quiet-scheduler' } };
/** kube-scheduler writes its Events in a group of their own, which this leaves out. */
const QUIET_SCHEDULER = {
  name: RBAC.metadata.name,
  rbac: [
    {
      ...RBAC,
      kind: 'ClusterRole',
      rules: [
        { apiGroups: ['', 'apps', 'policy', 'storage.k8s.io', 'resource.k8s.io'], resources: ['*'], verbs: ['*'] },
      ],
    },
    {
      ...RBAC,
      kind: 'ClusterRoleBinding',
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', ...RBAC.metadata },
      subjects: [{ kind: 'User', ...RBAC.metadata }],
    },
  ],
};
const START_ATTEMPTS = 3;

export const hasControlPlane = (): boolean => PROGRAMS.every(locate);

/** Real etcd, kube-apiserver, kube-scheduler and kube-controller-manager, on loopback and free ports. */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  if (!hasControlPlane()) throw new Error(`PATH needs ${PROGRAMS.join(', ')}. Run this through an npm script.`);
  for (let attempt = 1; ; attempt++) {
    try {
      return await startOnce(options);
    } catch (error) {
      if (attempt === START_ATTEMPTS || !String(error).includes('address already in use')) throw error;
    }
  }
}

async function startOnce({
  scheduler = true,
  controllers = true,
  throttledScheduler,
  authenticate,
}: ControlPlaneOptions) {
  const directory = mkdtempSync(join(tmpdir(), 'joiner-control-plane-'));
  const write = (name: string, text: string): string => {
    writeFileSync(join(directory, name), text, { mode: 0o600 });
    return join(directory, name);
  };
  const programs = new Map<string, Program>();
  const run = (name: string, flags: Record<string, string | number>) =>
    programs.set(name, startProgram(name, flags, directory));
  const users = new Map<string, User>();
  const webhook = await serveTokenReviews((token) => users.get(token) ?? authenticate?.(token));
  const stop = async (): Promise<void> => {
    await Promise.all([webhook.close(), ...[...programs.values()].map((program) => program.stop())]);
    rmSync(directory, { recursive: true, force: true });
  };

  const etcdUrl = `http://${LOOPBACK}:${await freePort()}`;
  const port = await freePort();
  const url = `https://${LOOPBACK}:${port}`;
  const adminToken = randomUUID();
  const certificatePath = join(directory, 'apiserver.crt');
  const signingKeyPath = write('service-account.key', newSigningKey());
  const apiServerFlags = {
    'etcd-servers': etcdUrl,
    'bind-address': LOOPBACK,
    'advertise-address': LOOPBACK,
    'endpoint-reconciler-type': 'none',
    'secure-port': port,
    'cert-dir': directory,
    'service-cluster-ip-range': SERVICE_CIDR,
    'service-account-issuer': url,
    'service-account-key-file': signingKeyPath,
    'service-account-signing-key-file': signingKeyPath,
    'token-auth-file': write('tokens.csv', `${adminToken},admin,admin,system:masters\n`),
    'authentication-token-webhook-config-file': write('webhook.json', kubeconfigOf({ server: webhook.url }, '')),
    'authorization-mode': 'RBAC',
    'allow-privileged': 'true',
    'disable-admission-plugins': controllers ? 'ServiceAccount' : 'ServiceAccount,TaintNodesByCondition',
  };
  const startApiServer = async (): Promise<void> => {
    run('kube-apiserver', apiServerFlags);
    await until('kube-apiserver to be ready', () => {
      const failure = [...programs.values()].map((program) => program.failure()).find(Boolean);
      if (failure) throw new Error(failure);
      return existsSync(certificatePath) && isReady(url, readFileSync(certificatePath, 'utf8'), adminToken);
    });
  };

  try {
    run('etcd', etcdFlags(join(directory, 'etcd'), etcdUrl, `http://${LOOPBACK}:${await freePort()}`));
    await startApiServer();
  } catch (error) {
    await stop();
    throw error;
  }

  const caBundle = readFileSync(certificatePath, 'utf8');
  const cluster = { server: url, 'certificate-authority-data': Buffer.from(caBundle).toString('base64') };
  const kubeconfig = kubeconfigOf(cluster, adminToken);
  const kubeconfigPath = write('kubeconfig', kubeconfig);
  const asAdmin: ControlPlane['kubectl'] = (args, stdin) =>
    kubectl([`--kubeconfig=${kubeconfigPath}`, `--cache-dir=${join(directory, 'cache')}`, ...args], stdin);
  const clientFlags = {
    kubeconfig: kubeconfigPath,
    'secure-port': 0,
    'leader-elect': 'false',
  };
  const unthrottled = { 'kube-api-qps': 2000, 'kube-api-burst': 4000 };
  if (scheduler && throttledScheduler) {
    const token = randomUUID();
    users.set(token, { username: QUIET_SCHEDULER.name, groups: [] });
    await mustRun({ kubectl: asAdmin }, ['create', '-f', '-'], asList(QUIET_SCHEDULER.rbac));
    run('kube-scheduler', { ...clientFlags, kubeconfig: write('scheduler', kubeconfigOf(cluster, token)) });
  } else if (scheduler) run('kube-scheduler', { ...clientFlags, ...unthrottled });
  if (controllers) {
    // Simulated kubelets send no heartbeats: one that dies says so itself.
    const patience = { 'node-monitor-grace-period': '24h', 'node-startup-grace-period': '24h' };
    run('kube-controller-manager', { ...clientFlags, ...unthrottled, ...patience, controllers: CONTROLLERS.join(',') });
  }

  return {
    url,
    caBundle,
    directory,
    kubeconfig,
    kubeconfigPath,
    kubeconfigFor(user) {
      const token = randomUUID();
      users.set(token, user);
      return kubeconfigOf(cluster, token);
    },
    kubectl: asAdmin,
    stopApiServer: async () => programs.get('kube-apiserver')?.stop(),
    startApiServer,
    stop,
  } satisfies ControlPlane;
}

const etcdFlags = (dataDir: string, clientUrl: string, peerUrl: string) => ({
  'data-dir': dataDir,
  'listen-client-urls': clientUrl,
  'advertise-client-urls': clientUrl,
  'listen-peer-urls': peerUrl,
  'initial-advertise-peer-urls': peerUrl,
  'initial-cluster': `default=${peerUrl}`,
  'unsafe-no-fsync': 'true',
});

const newSigningKey = (): string =>
  generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'sec1', format: 'pem' }).toString();

const kubeconfigOf = (cluster: Record<string, string>, token: string): string =>
  JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'sandbox', cluster }],
    users: [{ name: 'sandbox', user: { token } }],
    contexts: [{ name: 'sandbox', context: { cluster: 'sandbox', user: 'sandbox' } }],
    'current-context': 'sandbox',
  });

const isReady = (url: string, ca: string, token: string): Promise<boolean> =>
  new Promise((resolve) => {
    const options = { ca, agent: false, headers: { authorization: `Bearer ${token}` } };
    get(`${url}/readyz`, options, (response) => resolve(response.resume().statusCode === 200)).on('error', () =>
      resolve(false),
    );
  });

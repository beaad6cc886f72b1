import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { EVENT_SOURCE, type Outgoing, outgoing } from '../../events/outgoing.ts';
import { buildBundles } from '../../infra/bundles/build.ts';
import { namesOf } from '../../shared/deployment/names.ts';
import type { DeploymentInput } from '../../shared/deployment/schema.ts';
import { systemClock } from '../../shared/platform/clock.ts';
import { type Aws, type AwsOptions, createAws } from '../aws/aws.ts';
import type { NodeBehaviour } from '../nodes/ec2-nodes.ts';
import { type AwsEndpoint, serveAws } from './aws-endpoint.ts';
import { type Cluster, type ClusterOptions, startCluster } from './cluster.ts';
import { type Deployed, type DeployOptions, deploy } from './stack/deploy.ts';
import { synthesize } from './stack/synthesize.ts';
import type { Stack } from './stack/template.ts';
import { type Patience, until } from './until.ts';

export interface SandboxOptions extends Omit<AwsOptions, 'clock'>, DeployOptions {
  /** Each gets a control plane. @default [{ name: 'sandbox' }] */
  readonly clusters?: readonly ClusterOptions[];
  /** @default true */
  readonly relay?: boolean;
  readonly nodes?: NodeBehaviour;
  /** Changes the synthesized stacks before they are deployed. */
  readonly editStacks?: (stacks: Stack[]) => void;
  readonly onEvent?: (event: Outgoing) => void;
}

/** Real control planes and stand-ins for AWS. Its own cluster fields are the first cluster's. */
export interface World extends Cluster {
  readonly clusters: readonly Cluster[];
  readonly aws: Aws;
  readonly endpoint: AwsEndpoint;
  /** What Joiner has put on its event bus. */
  readonly events: readonly Outgoing[];
  /** Every function's output, which is also in the file at `logPath`. */
  readonly logs: readonly string[];
  readonly logPath: string;
  /** Synthesizes the stacks and runs them, the installer first. */
  deploy(): Promise<Deployed>;
  /** On giving up, it adds what has gone wrong lately. */
  until: typeof until;
  /** Each distinct call that IAM has refused, as a sentence. */
  refusals(): string[];
  readonly stopped: AbortSignal;
  stop(): Promise<void>;
}

export interface Sandbox extends World {
  readonly hub: Deployed;
}

const DEPLOYMENT = 'joiner';
const TROUBLE_LINES = 12;

/** Joiner, deployed from its template onto real control planes. */
export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const world = await startWorld(options);
  try {
    return { ...world, hub: await world.deploy() };
  } catch (error) {
    await world.stop();
    throw error;
  }
}

/** The same world before Joiner is deployed to it. */
export async function startWorld(options: SandboxOptions = {}): Promise<World> {
  const { clusters: wanted = [{ name: 'sandbox' }], relay = true } = options;
  // esbuild works while the control planes start. Any failure comes again at `deploy`.
  const building = buildBundles().catch(() => {});
  const aws = createAws({ ...options, clock: systemClock });
  const endpoint = await serveAws(aws);
  const started = await Promise.allSettled(wanted.map((cluster) => startCluster(aws, cluster, options.nodes)));
  const clusters = started.flatMap((each) => (each.status === 'fulfilled' ? each.value : []));
  let deployed: Deployed | undefined;
  const stopping = new AbortController();
  const stopped = stopping.signal;
  const stop = async (): Promise<void> => {
    if (stopped.aborted) return;
    stopping.abort();
    aws.stop();
    await deployed?.stop();
    await Promise.all([endpoint.stop(), ...clusters.map((cluster) => cluster.stop())]);
  };
  const [first] = clusters;
  if (!first || clusters.length < wanted.length) {
    await stop();
    throw started.find((each) => each.status === 'rejected')?.reason;
  }

  const events: Outgoing[] = [];
  aws.events.addRule(namesOf(DEPLOYMENT).bus, { source: [EVENT_SOURCE] }, ({ detail }) => {
    const event = outgoing.parse(detail);
    events.push(event);
    options.onEvent?.(event);
  });
  const logs: string[] = [];
  const logPath = join(first.controlPlane.directory, 'functions.log');
  const log = (source: string, line: string): void => {
    if (stopped.aborted) return;
    logs.push(`${source} ${line}`);
    appendFileSync(logPath, `${source} ${line}\n`);
  };

  return {
    ...first,
    clusters,
    aws,
    endpoint,
    events,
    logs,
    logPath,
    refusals: () => refusalsIn(aws),
    stopped,
    stop,
    async deploy() {
      const place = { account: aws.accountId, region: aws.region };
      const config: DeploymentInput = {
        name: DEPLOYMENT,
        ...place,
        relay,
        clusters: clusters.map(({ entry }) => entry),
      };
      await building;
      const stacks = await synthesize(config);
      options.editStacks?.(stacks);
      deployed = await deploy({ aws, endpoint, log }, stacks, options);
      return deployed;
    },
    until: (what, check, patience?: Patience) =>
      until(what, check, patience).catch((error: Error) => {
        throw new Error([error.message, ...troublesIn(aws, clusters, logs)].join('\n  '), { cause: error });
      }),
  };
}

const refusalsIn = ({ denials }: Aws): string[] => [
  ...new Set(
    denials.map(({ caller, action, resource }) => `${caller.role?.sessionName} may not call ${action} on ${resource}.`),
  ),
];

function troublesIn(aws: Aws, clusters: readonly Cluster[], logs: readonly string[]): string[] {
  const failures = clusters.flatMap(({ nodes }) =>
    [...nodes.failures].map(([id, why]) => `${id} did not join: ${why}`),
  );
  const complaints = logs.filter((line) => !/"level":"INFO"|"_aws"/.test(line)).map((line) => line.slice(0, 1000));
  return [refusalsIn(aws), failures, complaints].flatMap((lines) => lines.slice(-TROUBLE_LINES));
}

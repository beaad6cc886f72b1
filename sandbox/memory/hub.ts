import { createHash } from 'node:crypto';
import { NOTICE_PATTERNS } from '../../events/notices/patterns.ts';
import { EVENT_SOURCE, type Outgoing, outgoing } from '../../events/outgoing.ts';
import { relayMemoryFor } from '../../shared/config/relay-size.ts';
import type { ClusterConfigInput } from '../../shared/deployment/cluster-config.ts';
import type { ListLocation } from '../../shared/deployment/cluster-list.ts';
import { FUNCTION_NAMES, type FunctionName } from '../../shared/deployment/functions.ts';
import { namesOf } from '../../shared/deployment/names.ts';
import type { Connect } from '../../shared/kube/connect.ts';
import { type EpochMs, SECOND_MS } from '../../shared/model/time.ts';
import { PROVIDER_MODULES } from '../../shared/providers/modules.ts';
import { createPorts, type Outside, type Ports } from '../../shared/runtime/ports.ts';
import { ACCOUNT_ID, type Aws, createAws, REGION } from '../aws/aws.ts';
import type { RecordedMarket } from '../aws/ec2/recorded-market.ts';
import type { Behaviour } from '../aws/ec2/state.ts';
import type { Region } from '../aws/region.ts';
import { DynamoDb } from './aws/dynamo-db.ts';
import { S3 } from './aws/s3.ts';
import { type AwsSide, awsOverrides } from './aws/sdk.ts';
import { takeShortcut } from './aws/shortcut.ts';
import { Sqs } from './aws/sqs.ts';
import type { Container } from './container.ts';
import { HANDLERS } from './handlers.ts';
import type { Endpoint } from './kube/endpoint.ts';
import { Lambda } from './lambda.ts';
import { connectionError, Network } from './network.ts';
import { Random } from './random.ts';
import { VirtualClock } from './virtual-clock.ts';

// Virtual time would run on while Node read these from the disk.
await PROVIDER_MODULES;

const BUS = 'joiner';
const CLUSTERS_PATH = '/joiner/clusters';
const A_MONDAY_NOON = Date.UTC(2026, 6, 20, 12);
const NOTICE_LATENCY_MS = 300;

const sizes = (family: string, ...names: string[]): string[] => names.map((size) => `${family}.${size}`);

/** Enough to choose from, and few enough that every world can afford to read them all through the SDK. */
export const SOME_INSTANCE_TYPES: readonly string[] = [
  ...['c6i', 'm6i', 'r6i'].flatMap((family) => sizes(family, 'large', 'xlarge', '2xlarge', '4xlarge', '8xlarge')),
  ...['c6a', 'm5', 'm6g'].flatMap((family) => sizes(family, 'large', 'xlarge', '2xlarge')),
  't3.medium',
  'g4dn.xlarge',
];

export interface HubOptions {
  /** @default 1 */
  readonly seed?: number;
  /** @default noon UTC on Monday 20 July 2026 */
  readonly startAt?: EpochMs;
  /** @default true */
  readonly relay?: boolean;
  /** What EC2 offers. @default SOME_INSTANCE_TYPES */
  readonly instanceTypes?: readonly string[] | 'all';
  readonly ec2?: Partial<Behaviour>;
  readonly market?: RecordedMarket;
  /** Only EC2's writes and rarer reads, IAM, STS and Pricing go through the SDK. It halves the CPU time. */
  readonly shortcut?: boolean;
  /** The clusters are in the list, as those with stacks of their own are, and have no parameters. */
  readonly listed?: boolean;
}

/** A deployment of Joiner, with the AWS around it: all that the world's clusters share. */
export class Hub {
  readonly clock: VirtualClock;
  readonly random: Random;
  readonly network: Network;
  readonly aws: Aws;
  readonly sqs: Sqs;
  readonly table = new DynamoDb();
  readonly bucket = new S3();
  readonly lambdas: ReadonlyMap<string, Lambda>;
  readonly endpoints = new Map<string, Endpoint>();
  readonly reports: Outgoing[] = [];
  readonly logs: string[] = [];
  readonly relayOn: boolean;
  readonly #side: AwsSide;
  readonly #shortcut: boolean;
  readonly #listed: boolean;
  readonly #configs = new Map<string, ClusterConfigInput>();
  readonly #heard = new Set<Region['events']>();

  constructor({
    seed = 1,
    startAt = A_MONDAY_NOON,
    relay = true,
    instanceTypes = SOME_INSTANCE_TYPES,
    ec2,
    market,
    shortcut = false,
    listed = false,
  }: HubOptions) {
    const clock = new VirtualClock(startAt);
    const random = new Random(seed);
    this.clock = clock;
    this.random = random;
    this.relayOn = relay;
    this.network = new Network(clock);
    this.aws = createAws({ clock, ec2, market, instanceTypes: instanceTypes === 'all' ? undefined : instanceTypes });
    this.aws.events.addRule(BUS, { source: [EVENT_SOURCE] }, ({ detail }) => this.reports.push(outgoing.parse(detail)));
    this.aws.ssm.parameters.set(namesOf('joiner').bucketParameter, 'joiner');
    this.sqs = new Sqs(clock, random.fork());
    const services = { dynamodb: this.table.service, s3: this.bucket.service, sqs: this.sqs.service };
    this.#side = { aws: this.aws, network: this.network, services };
    this.#shortcut = shortcut;
    this.#listed = listed;
    const lambdas = FUNCTION_NAMES.flatMap((name, index) => {
      if (name === 'relay' && !relay) return [];
      const load = (container: Container) => HANDLERS[name](this.portsFor(container));
      const memoryMb = name === 'relay' ? () => relayMemoryFor(this.#configs.size) : undefined;
      const lambda = new Lambda(name, { clock, random: random.fork(), sqs: this.sqs, memoryMb, load });
      lambda.startSchedule(index * SECOND_MS + random.between(0, SECOND_MS));
      return [[name, lambda] as const];
    });
    this.lambdas = new Map(lambdas);
    this.sqs.onArrival = (message) => this.lambdas.get(message.queue)?.receive(message);
  }

  serve(config: ClusterConfigInput): void {
    this.#configs.set(config.name, config);
    if (this.#listed) this.#publishList();
    else this.aws.ssm.parameters.set(`${CLUSTERS_PATH}/${config.name}`, JSON.stringify(config));
  }

  #publishList(): void {
    const bytes = Buffer.from(JSON.stringify({ version: 1, clusters: [...this.#configs.values()] }));
    const sha256 = createHash('sha256').update(bytes).digest('hex');
    const copy = { bucket: 'joiner', key: `clusters/.lists/${sha256}.json` };
    const location: ListLocation = { version: 1, source: { bucket: 'bundles', key: 'list' }, copy, sha256 };
    this.bucket.objects.set('/bundles/list', bytes);
    this.aws.ssm.parameters.set(namesOf('joiner').listParameter, JSON.stringify(location));
  }

  /** Sends one account's and region's notices to interrupt's queue. */
  hearFrom({ events }: Region): void {
    if (this.#heard.has(events)) return;
    this.#heard.add(events);
    for (const pattern of Object.values(NOTICE_PATTERNS)) {
      events.addRule('default', pattern, (event) =>
        this.sqs.send('interrupt', JSON.stringify(event), NOTICE_LATENCY_MS),
      );
    }
  }

  portsFor(container: Container): Ports {
    const ports = createPorts(this.environmentOf(container.functionName), this.outsideFor(container));
    if (this.#shortcut) takeShortcut(ports.aws, this.#side, this.table, container);
    return ports;
  }

  /** The world as one process finds it. */
  outsideFor(container: Container): Outside {
    const connect: Connect = ({ text = '' }) => {
      const endpoint = this.endpoints.get(/https:\/\/([\w-]+)\.invalid/.exec(text)?.[1] ?? '');
      return endpoint?.transportFor(container) ?? (() => Promise.reject(connectionError('ECONNREFUSED')));
    };
    return {
      clock: container.clock,
      newId: (length) => container.random.id(length),
      aws: awsOverrides(this.#side, container),
      connect,
      logWriter: (line) => this.logs.push(line),
    };
  }

  environmentOf(functionName: FunctionName): Record<string, string> {
    const queues = FUNCTION_NAMES.map((name) => [name, `http://127.0.0.1:0/${ACCOUNT_ID}/${name}`]);
    return {
      AWS_REGION: REGION,
      JOINER_DEPLOYMENT: 'joiner',
      JOINER_FUNCTION: functionName,
      JOINER_TABLE: 'joiner',
      JOINER_BUCKET: 'joiner',
      JOINER_EVENT_BUS: BUS,
      JOINER_CLUSTERS: CLUSTERS_PATH,
      JOINER_RELAY: this.relayOn ? 'on' : 'off',
      JOINER_QUEUES: JSON.stringify(Object.fromEntries(queues)),
    };
  }
}

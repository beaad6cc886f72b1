import { type Command, InvalidArgumentError } from 'commander';
import { withRequestedPods } from '../../shared/demand/gangs/requests.ts';
import type { ClusterView } from '../../shared/model/cluster-view.ts';
import { withDevices } from '../../shared/model/devices/with-devices.ts';
import { didYouMean, InputError } from '../../shared/model/input-error.ts';
import type { KubeObject } from '../../shared/model/kinds.ts';
import { withGangs } from '../../shared/model/kubernetes/pod-group.ts';
import { withWorkloadPods } from '../../shared/model/kubernetes/workload-pods.ts';
import type { Market } from '../../shared/model/market.ts';
import { isFinished, isWorkloadPod } from '../../shared/model/pod.ts';
import { DEFAULT_SETTINGS, type Settings, settings as settingsSchema } from '../../shared/model/settings.ts';
import type { EpochMs } from '../../shared/model/time.ts';
import { utcTimeOf } from '../../shared/model/time.ts';
import { parseYaml } from '../../shared/model/yaml-annotation.ts';
import { isRegionName, knownRegions } from '../../shared/providers/ec2/catalog/regions.ts';
import { devicesOfType } from '../../shared/providers/registry.ts';
import { listed } from '../../shared/scheduling/filters/describe.ts';
import { viewOf } from '../../shared/view/reader.ts';
import { clockOf, counted, type Host } from '../host.ts';
import { type ClusterOptions, filenameOption, withClusterOptions } from '../options.ts';
import { admit } from './admission.ts';
import { withDefaultPool, withDefaultStorage } from './defaults.ts';
import { LIMITS } from './limits.ts';
import type { Remarks } from './manifests.ts';
import { marketFor } from './prices.ts';
import { takenAtOf } from './snapshot-file.ts';
import { justApplied, withStatuses } from './statuses.ts';

export interface InputOptions extends ClusterOptions {
  readonly filename?: readonly string[];
  readonly recursive?: boolean;
  readonly namespace?: string;
  readonly now?: EpochMs;
  readonly set?: Readonly<Record<string, unknown>>;
  readonly offline?: boolean;
  readonly region?: string;
  readonly commitments?: readonly string[];
}

/** All that a decision needs, from files, from a live cluster, or from files laid over one. */
export interface PlanInput {
  readonly view: ClusterView;
  readonly market: Market;
  readonly settings: Settings;
  readonly now: EpochMs;
  readonly objects: readonly KubeObject[];
  /** It is a whole cluster, live or from a snapshot. */
  readonly whole: boolean;
  readonly assumptions: readonly string[];
  readonly warnings: readonly string[];
  /** How long it took to turn parsed objects into the view and the market. */
  readonly preparedMs: number;
}

function parseTime(text: string): EpochMs {
  const at = utcTimeOf(text);
  if (Number.isNaN(at)) throw new InvalidArgumentError('Write a time such as 2026-01-31T09:00:00Z.');
  return at;
}

function parseRegion(text: string): string {
  const region = text.trim().toLowerCase();
  if (isRegionName(region)) return region;
  throw new InvalidArgumentError(
    didYouMean(region, knownRegions().keys()).trim() || 'Write a region such as eu-west-1.',
  );
}

function parseSetting(text: string, earlier: Readonly<Record<string, unknown>> = {}): Record<string, unknown> {
  const [, name = text, written = ''] = /^([^=]*)=(.*)$/.exec(text) ?? [];
  const names = Object.keys(settingsSchema.shape);
  if (!names.includes(name))
    throw new InvalidArgumentError(didYouMean(name, names).trim() || `The settings are ${names.join(', ')}.`);
  const value = /^(true|false|(0|[1-9]\d*)(\.\d+)?|\[.*\])$/s.test(written) ? parseYaml(written) : written;
  const issue = settingsSchema.safeParse({ [name]: value }).error?.issues[0];
  if (issue) throw new InvalidArgumentError(issue.message);
  return { ...earlier, [name]: value };
}

export const withInputOptions = (command: Command): Command =>
  withClusterOptions(command.addOption(filenameOption()).option('-R, --recursive', 'read subdirectories too'))
    .option('-n, --namespace <name>', 'the namespace of objects that name none (default: "default")')
    .option('--now <time>', 'decide as of this ISO time', parseTime)
    .option(
      '--set <name=value>',
      'a cluster setting, such as spotToSpotConsolidation=false; may be repeated',
      parseSetting,
    )
    .option('--region <name>', 'the AWS region (default: that of the nodes or pools, or else us-east-1)', parseRegion)
    .option(
      '--commitments <file>',
      "the AWS CLI's JSON for Reserved Instances, Savings Plans or their rates; may be repeated",
      (path: string, earlier: readonly string[] = []) => [...earlier, path],
    )
    .option('--offline', 'use the bundled prices, even for a live cluster and with AWS credentials');

/** The libraries for each source are loaded only if it is used. */
async function gather(
  host: Host,
  options: InputOptions,
  live: boolean,
  remarks: Remarks,
): Promise<readonly KubeObject[]> {
  let objects: readonly KubeObject[] = [];
  if (live) {
    const { connectCluster, listCluster } = await import('../cluster.ts');
    const listing = await listCluster(host, connectCluster(host, options));
    for (const sentence of listing.warnings) remarks.warn(sentence);
    objects = listing.objects;
  }
  const { filename } = options;
  if (!filename) return objects;
  const { applyFiles } = await import('./manifests.ts');
  return admit(await applyFiles(host, { ...options, filename }, objects, remarks), remarks.warn);
}

function expanded(view: ClusterView): ClusterView {
  const wanted = view.workloads.reduce((sum, { replicas, owner }) => sum + (owner ? 0 : replicas), 0);
  if (Math.max(wanted, view.pods.length) <= LIMITS.pods) return withWorkloadPods(view);
  const problem = `It asks for more than the limit of ${counted(LIMITS.pods, 'pod')} in a plan.`;
  throw new InputError({ where: 'The input', problem, fix: 'Plan for fewer.' });
}

function warnOfLostPods({ pods, nodes }: ClusterView, remarks: Remarks): void {
  const names = new Set(nodes.map(({ name }) => name));
  const lost = pods.filter((pod) => pod.nodeName && !names.has(pod.nodeName) && !isFinished(pod));
  if (!lost[0]) return;
  remarks.warn(
    `Nothing is planned for ${counted(lost.length, 'pod')} bound to nodes that are not in the input, such as ${lost[0].nodeName}.`,
  );
}

function warnOfMissingRequests({ pods }: ClusterView, remarks: Remarks): void {
  const bare = pods.filter(
    (pod) => !pod.nodeName && isWorkloadPod(pod) && !pod.shape.requests.cpu && !pod.shape.requests.memory,
  );
  const owners = new Set(
    bare.map(({ namespace, name, owner }) => `${owner?.kind ?? 'Pod'}/${namespace}/${owner?.name ?? name}`),
  );
  if (owners.size === 0) return;
  remarks.warn(
    `${listed(owners)}: No CPU or memory is requested, so this plan keeps none for ${counted(bare.length, 'pod')}. Set resources.requests.`,
  );
}

/** With no `-f`, the current context is read, as kubectl would. */
export const isLive = ({ filename, context, kubeconfig }: InputOptions): boolean =>
  !filename || context !== undefined || kubeconfig !== undefined;

export async function loadInput(host: Host, options: InputOptions): Promise<PlanInput> {
  const [warnings, assumptions] = [new Set<string>(), new Set<string>()];
  const remarks: Remarks = {
    warn: (sentence) => warnings.add(sentence),
    assume: (sentence) => assumptions.add(sentence),
  };
  const live = isLive(options);
  const given = await gather(host, options, live, remarks);

  const startedMs = performance.now();
  const takenAt = live ? undefined : takenAtOf(given);
  const whole = live || takenAt !== undefined;
  const now = options.now ?? takenAt ?? clockOf(host).now();
  const settings = options.set ? settingsSchema.parse(options.set) : DEFAULT_SETTINGS;
  const objects = withDefaultPool(given, remarks);
  const read = withGangs(withRequestedPods(withStatuses(expanded(viewOf(objects, now)), objects), now), objects);
  const view = whole ? read : justApplied(withDefaultStorage(read, remarks));
  warnOfLostPods(view, remarks);
  warnOfMissingRequests(view, remarks);
  const market = await marketFor(
    host,
    {
      objects,
      view,
      settings,
      askAws: live && !options.offline,
      region: options.region,
      commitments: options.commitments,
      now,
    },
    remarks,
  );
  const preparedMs = performance.now() - startedMs;
  return {
    ...withDevices(view, market, { objects, predict: devicesOfType }),
    settings,
    now,
    objects,
    whole,
    assumptions: [...assumptions],
    warnings: [...warnings],
    preparedMs,
  };
}

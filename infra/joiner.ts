import { Stack, Token } from 'aws-cdk-lib';
import type { Alarm, Metric } from 'aws-cdk-lib/aws-cloudwatch';
import { EventBus, type IEventBus } from 'aws-cdk-lib/aws-events';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import { parseDeployment } from '../shared/config/parse.ts';
import { byFunction, type FunctionName } from '../shared/deployment/functions.ts';
import { namesOf } from '../shared/deployment/names.ts';
import type { Deployment } from '../shared/deployment/schema.ts';
import { InputError } from '../shared/model/input-error.ts';
import { ClusterStacks } from './cluster-stacks.ts';
import { checkDeployable } from './deployable.ts';
import { addFunction } from './hub/functions.ts';
import { joinerMetric, Monitoring } from './hub/monitoring.ts';
import { HubQueues } from './hub/queues.ts';
import { registerClusters } from './hub/registration.ts';
import { State } from './hub/state.ts';
import { FunctionNetwork } from './network.ts';
import { LocalNotices, SpokeNotices } from './notices.ts';
import type { JoinerProps } from './props.ts';
import { SiteAccess } from './site/site-access.ts';
import { namesAPlace, type Place, requireHubPlace, samePlace, sitesOf } from './sites.ts';

/**
 * The hub: the functions, their queues and their state, with all that clusters in the same account and region need.
 * Clusters and pools elsewhere each need a {@link JoinerSpoke} there. Clusters that have a stack of their own add it to the app.
 */
export class Joiner extends Construct {
  /** Every decision arrives here, with the source `joiner`. */
  readonly eventBus: IEventBus;
  readonly functions: Readonly<Record<FunctionName, IFunction>>;
  readonly alarms: readonly Alarm[];
  private readonly deploymentName: string;

  constructor(scope: Construct, id: string, props: JoinerProps) {
    super(scope, id);
    const deployment = parseDeployment(props, this.node.path);
    const hub = this.placeFor(deployment);
    checkDeployable(deployment, hub, this.node.path);
    const names = namesOf(deployment.name);
    this.deploymentName = deployment.name;

    const network = deployment.network && new FunctionNetwork(this, 'Network', deployment.network);
    const queues = new HubQueues(this, 'Queues', { names, relay: deployment.relay });
    this.eventBus = new EventBus(this, 'Bus', { eventBusName: names.bus });
    const state = new State(this, 'State', deployment);
    const wiring = { deployment, network, queues, bus: this.eventBus, state };
    const added = byFunction((name) => addFunction(this, name, wiring));
    this.functions = byFunction((name) => added[name].function);
    this.alarms = new Monitoring(this, 'Monitoring', { deployment, queues, functions: this.functions }).alarms;

    const sites = sitesOf(deployment, hub);
    const local = sites.find((site) => samePlace(site, hub));
    const spokes = sites.filter((site) => site !== local);
    const stacks = new ClusterStacks(this, { deployment, hub, site: local });
    const access = local && new SiteAccess(this, 'Site', { deployment, hub, site: local, stacks, network });
    if (local) new LocalNotices(this, 'Notices', queues.of.interrupt);
    if (spokes.length > 0) new SpokeNotices(this, 'SpokeNotices', { deployment, queue: queues.of.interrupt, spokes });

    registerClusters(this, { deployment, hub, stacks, state, functions: Object.values(added), network, access });
  }

  /** How long the longest-waiting pod has waited for a node, in seconds. */
  metricPodsWaiting(): Metric {
    return joinerMetric(this.deploymentName, 'PodsWaitingSeconds', 'Maximum');
  }

  metricLaunchFailures(): Metric {
    return joinerMetric(this.deploymentName, 'LaunchFailures', 'Sum');
  }

  private placeFor(deployment: Deployment): Place {
    const stack = Stack.of(this);
    const known: { account?: string; region?: string } = {};
    for (const key of ['account', 'region'] as const) {
      known[key] = Token.isUnresolved(stack[key]) ? undefined : stack[key];
      if (deployment[key] === undefined || deployment[key] === known[key]) continue;
      const problem = `It is "${deployment[key]}", but the stack's env has ${known[key] ? `"${known[key]}"` : 'none'}.`;
      const fix = "Set the same value in the stack's env.";
      throw new InputError({ where: `${this.node.path}: ${key}`, problem, fix });
    }
    const { account, region } = stack;
    return deployment.clusters.some(namesAPlace) ? requireHubPlace(known, this.node.path) : { account, region };
  }
}

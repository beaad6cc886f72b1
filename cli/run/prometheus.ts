import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { z } from 'zod';
import type { Outgoing } from '../../events/outgoing.ts';
import manifest from '../../package.json' with { type: 'json' };
import type { ClusterView, ViewEntry } from '../../shared/model/cluster-view.ts';
import { LABEL } from '../../shared/model/labels.ts';
import { type EpochMs, SECOND_MS } from '../../shared/model/time.ts';
import type { Clock } from '../../shared/platform/clock.ts';
import type { Meter, MetricName } from '../../shared/platform/telemetry.ts';

const BUCKETS = [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 30, 45, 60, 90, 120, 180, 300, 600];

const move = z.object({ reason: z.string(), nodes: z.array(z.string()) });
const termination = z.object({ nodePool: z.string().default(''), cause: z.string() });

/** Karpenter's `message_type` for each `detail-type`. */
const MESSAGE_TYPES: readonly (readonly [RegExp, string])[] = [
  [/EC2 Spot Instance Interruption Warning/, 'spot_interrupted'],
  [/EC2 Instance Rebalance Recommendation/, 'rebalance_recommendation'],
  [/EC2 Capacity Reservation Instance Interruption Warning/, 'capacity_reservation_interrupted'],
  [/AWS Health Event/, 'scheduled_change'],
  [/"state":\s*"(stopping|stopped)"/, 'instance_stopped'],
  [/"state":\s*"(shutting-down|terminated)"/, 'instance_terminated'],
];

function defineSeries(registry: Registry) {
  const common = <Label extends string>(name: string, help: string, labels: Label[]) => ({
    name,
    help,
    labelNames: ['cluster' as const, ...labels],
    registers: [registry],
  });
  const counter = <Label extends string>(name: string, help: string, ...labels: Label[]) =>
    new Counter(common(name, help, labels));
  const gauge = (name: string, help: string) => new Gauge(common(name, help, []));
  const histogram = (name: string, help: string) => new Histogram({ ...common(name, help, []), buckets: BUCKETS });
  const build = { name: 'karpenter_build_info', help: 'Always 1.', labelNames: ['version'], registers: [registry] };
  new Gauge(build).set({ version: `joiner-${manifest.version}` }, 1);
  return {
    claimsCreated: counter('karpenter_nodeclaims_created_total', 'NodeClaims made.', 'nodepool'),
    claimsTerminated: counter('karpenter_nodeclaims_terminated_total', 'NodeClaims gone.', 'nodepool', 'capacity_type'),
    nodesCreated: counter('karpenter_nodes_created_total', 'Nodes that joined a pool.', 'nodepool'),
    nodesTerminated: counter('karpenter_nodes_terminated_total', "Pools' Nodes gone.", 'nodepool'),
    podStartup: histogram('karpenter_pods_startup_duration_seconds', "From a pod's creation until it runs."),
    scheduling: histogram('karpenter_scheduler_scheduling_duration_seconds', 'Time to decide on launches.'),
    decisions: counter('karpenter_voluntary_disruption_decisions_total', 'Moves carried out.', 'decision', 'reason'),
    nodeCount: gauge('karpenter_cluster_state_node_count', 'Nodes in the last view.'),
    synced: gauge('karpenter_cluster_state_synced', "1 while the relay's mirror is whole."),
    unsynced: gauge('karpenter_cluster_state_unsynced_time_seconds', 'For how long it has not been.'),
    received: counter('karpenter_interruption_received_messages_total', 'Notices read.', 'message_type'),
    deleted: counter('karpenter_interruption_deleted_messages_total', 'Notices dealt with.'),
    queued: histogram('karpenter_interruption_message_queue_duration_seconds', 'How long a notice was queued.'),
    unhealthy: counter('karpenter_interruption_instance_status_unhealthy_total', 'Machines that failed status checks.'),
    reports: counter('joiner_reports_total', 'Reports, less repeats.', 'reason', 'severity'),
    terminations: counter('joiner_terminations_total', 'Machines gone, by why they went.', 'nodepool', 'cause'),
    launchFailures: counter('joiner_launch_failures_total', 'Launches that failed or timed out.'),
    unreachable: counter('joiner_cluster_unreachable_total', 'Passes that could not reach the API server.'),
    stalled: counter('joiner_stalled_total', 'Things held for long, counted at each pass that finds them.'),
    waiting: gauge('joiner_pods_waiting_seconds', 'How long the longest-waiting pod has waited.'),
    cost: gauge('joiner_hourly_cost_dollars', "What the nodes cost in the ledger's last hour."),
    saved: gauge('joiner_hourly_saving_dollars', "What moves saved in the ledger's last hour."),
    leader: gauge('joiner_leader', '1 while this copy acts on the cluster.'),
  };
}

/** Karpenter's stable metrics under its names, so that dashboards carry over, and a few of Joiner's own. */
export class PrometheusMeter implements Meter {
  readonly registry = new Registry();
  readonly #series = defineSeries(this.registry);
  readonly #clock: Clock;
  /** Moves whose replacements have been launched, by their first node. */
  readonly #replacing = new Set<string>();
  readonly #unsyncedSince = new Map<string, EpochMs>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  measure(cluster: string, name: MetricName, value: number): void {
    if (name === 'LaunchFailures') this.#series.launchFailures.inc({ cluster }, value);
    if (name === 'ClusterUnreachable') this.#series.unreachable.inc({ cluster }, value);
    if (name === 'Cost') this.#series.cost.set({ cluster }, value);
    if (name === 'Saved') this.#series.saved.set({ cluster }, value);
    if (name === 'Stalled') this.#series.stalled.inc({ cluster }, value);
    if (name === 'PodsWaitingSeconds') this.#series.waiting.set({ cluster }, value);
  }

  reported({ cluster, reason, severity, facts }: Outgoing): void {
    this.#series.reports.inc({ cluster, reason, severity });
    if (reason === 'InstanceUnhealthy') this.#series.unhealthy.inc({ cluster });
    if (reason === 'Terminated') {
      const { nodePool: nodepool, cause } = termination.parse(facts);
      this.#series.terminations.inc({ cluster, nodepool, cause });
    }
    if (!['DisruptionLaunching', 'DisruptionTerminating', 'DisruptionUndone'].includes(reason)) return;
    const { reason: why, nodes } = move.parse(facts);
    const key = `${cluster} ${nodes[0]}`;
    const decision = this.#replacing.delete(key) ? 'replace' : 'delete';
    if (reason === 'DisruptionLaunching') this.#replacing.add(key);
    if (reason === 'DisruptionTerminating')
      this.#series.decisions.inc({ cluster, decision, reason: why.toLowerCase() });
  }

  viewed(cluster: string, { nodes }: ClusterView): void {
    this.#series.nodeCount.set({ cluster }, nodes.length);
  }

  decided(cluster: string, loop: string, durationMs: number): void {
    if (loop === 'provision') this.#series.scheduling.observe({ cluster }, durationMs / SECOND_MS);
  }

  changed(cluster: string, before?: ViewEntry, after?: ViewEntry): void {
    const entry = after ?? before;
    const series = this.#series;
    if (entry?.list === 'claims') {
      const { [LABEL.nodePool]: nodepool = '', [LABEL.capacityType]: type = '' } = entry.item.metadata.labels;
      if (!before) series.claimsCreated.inc({ cluster, nodepool });
      if (!after) series.claimsTerminated.inc({ cluster, nodepool, capacity_type: type });
    } else if (entry?.list === 'nodes') {
      const nodepool = entry.item.labels[LABEL.nodePool];
      const wasInPool = before?.list === 'nodes' && LABEL.nodePool in before.item.labels;
      if (nodepool && after && !wasInPool) series.nodesCreated.inc({ cluster, nodepool });
      if (nodepool && !after) series.nodesTerminated.inc({ cluster, nodepool });
    } else if (after?.list === 'pods' && before?.list === 'pods') {
      const started = before.item.phase === 'Pending' && after.item.phase === 'Running';
      if (started) series.podStartup.observe({ cluster }, (this.#clock.now() - after.item.createdAt) / SECOND_MS);
    }
  }

  mirrored(cluster: string, isWhole: boolean): void {
    const now = this.#clock.now();
    if (isWhole || !this.#unsyncedSince.has(cluster)) this.#unsyncedSince.set(cluster, now);
    this.#series.synced.set({ cluster }, Number(isWhole));
    this.#series.unsynced.set({ cluster }, (now - (this.#unsyncedSince.get(cluster) ?? now)) / SECOND_MS);
  }

  noticed(cluster: string, { body, waitedMs, handled }: { body: string; waitedMs: number; handled: boolean }): void {
    const type = MESSAGE_TYPES.find(([pattern]) => pattern.test(body))?.[1] ?? 'no_op';
    this.#series.received.inc({ cluster, message_type: type });
    this.#series.queued.observe({ cluster }, waitedMs / SECOND_MS);
    if (handled) this.#series.deleted.inc({ cluster });
  }

  leads(cluster: string, isLeader: boolean): void {
    this.#series.leader.set({ cluster }, Number(isLeader));
  }
}

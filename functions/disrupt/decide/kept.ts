import type { Regarding } from '../../../events/report.ts';
import type { EpochMs } from '../../../shared/model/time.ts';

/** Every reason for which a node stays, with what would change it. Scripts rely on the codes. */
export const KEPT_CODES = {
  Unmanaged: 'Joiner removes only nodes that have a NodeClaim of a class kind that it serves.',
  NoPool: 'Delete the NodeClaim to remove the node, or apply its NodePool again.',
  Unreadable: 'Fix the object that Joiner cannot read.',
  NotInitialized: 'Wait for it to start. Joiner gives it up if it misses its deadline.',
  Terminating: 'Wait for the drain to end.',
  Moving: 'Wait: the move ends, or is undone at its deadline.',
  Replacement: 'Wait for the move that launched it to end.',
  AwaitingMove: 'Nothing: it is looked at again when that move has drained.',
  AwaitingPods: 'Wait for those pods to be bound.',
  Paused: 'Run "joiner resume", with any --pool or --disruption that the pause was given.',
  ProvisionOnly: 'Set the cluster\'s mode to "active".',
  InvalidPolicy: 'Fix the NodePool.',
  AccessDenied: "Give Joiner's role its access back. The class's conditions say what was refused.",
  NodeDoNotDisrupt: 'Remove that annotation from the node.',
  DoNotRepair: 'Remove the karpenter.sh/do-not-repair annotation from the node.',
  DoNotDisrupt: 'Remove that annotation from the pod, or wait for the pod to end.',
  NoController: 'Delete the pod, or annotate it cluster-autoscaler.kubernetes.io/safe-to-evict=true.',
  Gang: 'Wait for the gang to end.',
  SharedVolume: 'Give each pod a volume of its own, or delete the NodeClaim when those pods may stop together.',
  LastReadyPod: "Find why the workload's other pods are not Ready.",
  SpreadBlocksDrain: "Let a pool launch in the node's domain, or set the constraint's nodeTaintsPolicy to Honor.",
  ZonalShift: 'Wait for the zonal shift to end.',
  AwaitingRecovery: 'Wait for the pods that were moved to be Ready.',
  RolloutStopped: 'Undo or fix the change. To go on regardless, run "joiner resume --pool NAME".',
  PodDisruptionBudget: 'Add a replica, or loosen the PodDisruptionBudget.',
  OverlappingBudgets: 'Change the selectors so that the pod has one PodDisruptionBudget.',
  Budget: "Wait for other nodes to finish leaving, or raise the pool's budget.",
  OutsideWindow: 'Wait for the window, or change joiner.sh/disruption-windows.',
  HourlyCap: 'Wait, or raise joiner.sh/max-disruptions-per-hour.',
  BackingOff: 'Wait, or remove the joiner.sh/move-backoff annotation from the NodeClaim to try again now.',
  BoughtBack: 'Wait for its pods to change, or remove the joiner.sh/move-backoff annotation from the NodeClaim.',
  MachineGroup: "Lower the group's minimum size, or wait until Cluster API lets it shrink.",
  Resizing: 'Wait: pods are leaving it, so that another can grow in place.',
  Floor: "Lower the pool's joiner.sh/min-nodes.",
  OnDemandShare: "Lower the pool's joiner.sh/min-on-demand.",
  BudgetKeepsAwake: 'Give the sleep a terminationGracePeriod, or run "joiner sleep --grace-period 5m".',
  Webhook: 'Keep the webhook off its own namespace, kube-system and nodes, or run it in a pool that stays awake.',
  StaticPool: 'Lower the pool\'s replicas, with "kubectl scale nodepool".',
  ConsolidationOff: 'Set spec.disruption.consolidateAfter to a duration.',
  ConsolidateAfter: 'Wait, or shorten spec.disruption.consolidateAfter.',
  Settling: 'Wait a few seconds.',
  NotEmpty: 'Set spec.disruption.consolidationPolicy to WhenEmptyOrUnderutilized.',
  CapacityBuffer: 'Shrink or delete the CapacityBuffer.',
  Unpriced: "Make the node's class resolve, or give the type a price with a NodeOverlay.",
  PodsDoNotFit: 'Let a pool launch a node that the pod fits, or loosen what the pod asks for.',
  NoReplacement: "Raise the pool's limits above its replicas, and see that its class is Ready.",
  NothingCheaper: "Lower the pods' requests, or let the pool use more instance types.",
  SavingTooSmall: "Lower the pool's joiner.sh/min-saving.",
  TooManyEvictions: "Lower the pool's joiner.sh/min-saving.",
  Committed: 'Nothing: it is paid for already.',
  WouldNotRepay: 'Wait: its pods may end by themselves, and less is asked of a move once the workloads stop changing.',
  MinValues: "Lower the pool's minValues.",
  SpotToSpotOff: "Turn on the cluster's spotToSpotConsolidation setting.",
  TooFewSpotTypes: 'Let the pool use more instance types.',
  NotWorthDisruption: 'Set spec.disruption.consolidationPolicy to WhenEmptyOrUnderutilized.',
  WouldStrandPods: 'Wait for more room to open, or have kube-scheduler score nodes by MostAllocated.',
  SearchLimit: 'Wait: a later pass looks at it.',
  RepairBraked: "Find what is breaking the pool's nodes, or delete the NodeClaim yourself.",
} as const;
export type KeptCode = keyof typeof KEPT_CODES;

/** Why something may not move. */
export interface Hold {
  readonly code: KeptCode;
  /** A sentence. Its times are absolute, so that a condition which quotes it is not rewritten on every pass. */
  readonly reason: string;
  /** The pod, PDB, pool or other object that holds the node. */
  readonly holder?: Regarding;
  /** When it may lapse by itself. */
  readonly until?: EpochMs;
  /** It is likely to lift within minutes, as a PDB does once an evicted pod's successor is Ready. */
  readonly passing?: boolean;
}

export interface Kept extends Hold {
  readonly node: string;
}

export const isHold = (value: object): value is Hold => 'code' in value;

export const poolNamed = (name: string): Regarding => ({ kind: 'NodePool', name });

import type { Logger } from '@aws-lambda-powertools/logger';
import type { ClusterConfig } from '../deployment/cluster-config.ts';
import type { Kube } from '../kube/kube.ts';
import type { NodeClaim } from '../model/api/node-claim.ts';
import type { ConditionChange } from '../model/conditions.ts';
import type { KubeObject } from '../model/kinds.ts';
import type { Labels } from '../model/labels.ts';
import type { Machine, MachineFault, StandbyMark } from '../model/machine.ts';
import type { ClassOffer, FailingPlace, LaunchChoice, Shortage } from '../model/market.ts';
import type { Resources } from '../model/resources.ts';
import type { Taint } from '../model/taints.ts';
import type { AwsAccess } from '../platform/aws.ts';
import type { Clock } from '../platform/clock.ts';
import type { Blobs, Store } from '../state/store.ts';

export interface ResolvedClass {
  readonly offer: ClassOffer;
  /** For the class's status, beside its conditions. */
  readonly status: Readonly<Record<string, unknown>>;
  /** Without Ready, which holds when all of these do. */
  readonly conditions: readonly ConditionChange[];
  /** Sentences about what works, but perhaps not as its author meant. */
  readonly warnings?: readonly string[];
  /** It rests on something that can change at any time and that nothing watches, so it is resolved every minute. */
  readonly isPolled?: boolean;
}

export interface LaunchRequest {
  /** Repeating a request under one id starts no more machines. */
  readonly launchId: string;
  readonly clusterUid: string;
  readonly count: number;
  /** Fewer than this are of no use, so a provider that can will start none instead. */
  readonly least?: number;
  readonly nodePool?: string;
  /** The class as the API server holds it now, status included. */
  readonly nodeClass: KubeObject;
  /** All of one capacity type, cheapest first. */
  readonly choices: readonly LaunchChoice[];
  /** An overlay changed some of their prices, so their order counts for more than the provider's own prices. */
  readonly ranked?: boolean;
  /** Places whose machines fail, which are to be passed over where the choices leave another. */
  readonly avoid?: readonly Pick<FailingPlace, 'key' | 'value'>[];
  /** What the claims' pods ask for, which decides whether devices such as EFA are attached. */
  readonly requests?: Resources;
  /** What the kubelet registers with. */
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  /** Each machine is to pull these images and stop, and to join only when it is started again. */
  readonly standby?: { readonly mark: StandbyMark; readonly images: readonly string[] };
}

export interface LaunchFailure {
  /** `unknown` means that machines may exist: look for them by launch id. */
  readonly kind: 'capacity' | 'quota' | 'subnet' | 'auth' | 'throttled' | 'invalid' | 'wait' | 'unknown';
  readonly code: string;
  readonly message: string;
  readonly shortages: readonly Shortage[];
}

/** Machines and failures can come together. */
export interface LaunchOutcome {
  readonly machines: readonly Machine[];
  readonly failures: readonly LaunchFailure[];
  /**
   * The launch id is used up: no later call under it starts a machine. Unless a failure is `unknown`,
   * `machines` is then every machine that the id has ever started.
   */
  readonly spent?: boolean;
}

export type MachineQuery = { readonly launchIds: readonly string[] } | { readonly ids: readonly string[] };

/**
 * Machines for one cluster, in one account. Every method sees only machines marked as that cluster's,
 * and a read that is not whole throws. A new machine can be missing from reads for up to `lagMs`.
 */
export interface Provider {
  /** `ec2`, `ec2/<account alias>` or `cluster-api`. */
  readonly scope: string;
  readonly lagMs: number;
  /** How long a launch call whose answer was lost can still take effect, where that is longer. */
  readonly startLagMs?: number;
  /** The launch ids that are still owed machines, for a provider that accepts a launch and delivers later. */
  owedLaunches?(): Promise<string[]>;
  /**
   * Throws an `InputError` for what only a person can put right. After any other error the last answer stands.
   * With `readOnly` it makes nothing that the class would need.
   */
  resolve(nodeClass: KubeObject, options?: { readonly readOnly?: boolean }): Promise<ResolvedClass>;
  /** Removes what was made for a class that is being deleted. */
  release(nodeClass: KubeObject): Promise<void>;
  launch(request: LaunchRequest): Promise<LaunchOutcome>;
  /** For a provider whose machines can wait stopped. */
  readonly standby?: {
    /** Every machine that was launched as one, whatever has become of it since. */
    list(): Promise<Machine[]>;
    /** Safe to repeat. After a failure that is `unknown`, it may have started. */
    start(machine: Machine): Promise<LaunchFailure | undefined>;
  };
  /** For a provider whose groups also make machines by themselves. */
  readonly adoption?: {
    /** All in the groups of this class that a claim could be given, whether or not one has them. */
    candidates(nodeClass: KubeObject): Promise<Machine[]>;
    /** Marks one as Joiner's. False if it has gone, or a launch has taken it. */
    mark(machine: Machine): Promise<boolean>;
  };
  /** Every machine, or those that the query names. */
  list(query?: MachineQuery): Promise<Machine[]>;
  /** For an account that clusters share: the `clusterName` on each of these machines that it shows, or '' for none. */
  ownersOf?(machineIds: readonly string[]): Promise<ReadonlyMap<string, string>>;
  /** The `Machine.id` of a claim's machine, once it has one. */
  machineIdOf(claim: NodeClaim): string | undefined;
  /** Marks a machine with its claim and its Node. */
  tag(machineId: string, names: { claimName: string; nodeName?: string; clusterUid?: string }): Promise<void>;
  /** Safe to repeat. Gives those that may run on unless it is called again. */
  terminate(machineIds: readonly string[]): Promise<readonly string[]>;
  faults(machineIds: readonly string[]): Promise<MachineFault[]>;
  /** Removes what launches left behind, and says what. */
  sweep(): Promise<string[]>;
}

export interface Providers {
  /** Undefined for a class kind or an account that this cluster is not set up for. */
  forClass(nodeClass: KubeObject): Provider | undefined;
  forClaim(claim: NodeClaim): Provider | undefined;
  readonly all: readonly Provider[];
}

export interface ProviderPorts {
  readonly cluster: ClusterConfig;
  readonly aws: AwsAccess;
  readonly store: Store;
  readonly blobs: Blobs;
  readonly clock: Clock;
  readonly kube: Kube;
  readonly logger: Logger;
}

/** What each provider's `provider.ts` exports. It gives one provider for each of the cluster's accounts, or just one. */
export type ConnectProvider = (ports: ProviderPorts) => Provider[];

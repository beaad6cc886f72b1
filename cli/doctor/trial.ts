import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import type { Named } from '../../shared/kube/kube.ts';
import { isOutage, messageOf } from '../../shared/kube/kube.ts';
import type { NodeClaim } from '../../shared/model/api/node-claim.ts';
import type { NodePool } from '../../shared/model/api/node-pool.ts';
import { conditionOf, isTrue } from '../../shared/model/conditions.ts';
import { KIND, type Kind } from '../../shared/model/kinds.ts';
import { LABEL } from '../../shared/model/labels.ts';
import { formatDuration, MINUTE_MS, SECOND_MS } from '../../shared/model/time.ts';
import { readClaim } from '../../shared/view/karpenter.ts';
import { progress } from '../host.ts';
import type { DoctorContext } from './finding.ts';
import { trialPod, trialPool } from './trial-objects.ts';

export interface TrialOptions {
  readonly namespace: string;
  readonly image: string;
  /** For each step. */
  readonly timeoutMs: number;
  /** Cuts the trial short. What it made is still removed. */
  readonly signal: AbortSignal;
}

export interface StepResult {
  readonly step: string;
  readonly status: 'ok' | 'error';
  readonly seconds: number;
  readonly detail: string;
  readonly fix?: string;
}

const POLL_MS = SECOND_MS;
/** EC2 can take this long to end an instance, however short the other steps' patience is. */
const LEAST_REMOVAL_MS = 5 * MINUTE_MS;

const said = z.object({ reason: z.string().optional(), message: z.string().optional() });
const podStatus = z.object({
  phase: z.string().optional(),
  containerStatuses: z.array(z.object({ state: z.object({ waiting: said.optional() }) })).default([]),
});

interface TrialState {
  readonly claim?: NodeClaim;
  readonly pod?: z.infer<typeof podStatus>;
}

interface Step {
  readonly step: string;
  /** What to say of it once it has happened. */
  done(seen: TrialState): string | false | undefined;
  /** The latest word on why it has not. */
  why?(seen: TrialState): string | undefined;
  readonly fix: string;
}

const stage = (type: string, say: (claim: NodeClaim) => string): Pick<Step, 'done' | 'why'> => ({
  done: ({ claim }) => claim && isTrue(claim, type) && say(claim),
  why: ({ claim }) => claim && conditionOf(claim, type)?.message,
});

const describeMachine = ({ metadata: { labels }, status }: NodeClaim): string =>
  `Started ${labels[LABEL.instanceType]} (${labels[LABEL.capacityType]}) as ${status.providerID ?? 'a machine'}.`;

const STEPS: readonly Step[] = [
  {
    step: 'claim',
    done: ({ claim }) => claim && `Joiner made NodeClaim ${claim.metadata.name}.`,
    fix: 'Check that Joiner is active here and not paused, and that the pool allows a type that its class offers.',
  },
  {
    step: 'launch',
    ...stage('Launched', describeMachine),
    fix: "Check the account's quotas, and what Joiner's role may do.",
  },
  {
    step: 'register',
    ...stage('Registered', ({ status }) => `Node ${status.nodeName} joined.`),
    fix: "Check that the node's role may join the cluster, that its subnet and security groups reach the API server, and its user data.",
  },
  {
    step: 'initialize',
    ...stage('Initialized', () => 'It is Ready, and its startup taints are gone.'),
    fix: 'Check the CNI and other daemons on the node. They must tolerate every taint.',
  },
  {
    step: 'run',
    done: ({ pod }) => pod?.phase === 'Running' && 'The pod is running.',
    why: ({ pod }) => pod?.containerStatuses[0]?.state.waiting?.message ?? `The pod is ${pod?.phase ?? 'gone'}.`,
    fix: 'Check that nodes can pull images, or give one that they can with --image.',
  },
];

const REMOVAL: Step = {
  step: 'remove',
  done: ({ claim }) => !claim && 'The pod, the pool and any node of its are gone.',
  why: ({ claim }) => `NodeClaim ${claim?.metadata.name} is still there, and so may its machine be.`,
  fix: 'Run "joiner why nodeclaim" on it, and check that Joiner\'s role may terminate instances.',
};

/** One trial's objects share one name. */
class Trial {
  readonly #context: DoctorContext;
  readonly #options: TrialOptions;
  readonly #named: Required<Named>;

  constructor(context: DoctorContext, options: TrialOptions) {
    this.#context = context;
    this.#options = options;
    this.#named = { name: `joiner-doctor-${randomBytes(3).toString('hex')}`, namespace: options.namespace };
  }

  async start(source: NodePool): Promise<void> {
    const { name } = this.#named;
    await this.#context.kube.create(KIND.nodePool, trialPool(name, source));
    await this.#context.kube.create(KIND.pod, trialPod(name, source, this.#options));
  }

  /** The pod goes first, so that nothing is bought for it again. */
  async remove(): Promise<void> {
    await this.#delete(KIND.pod, this.#named);
    await this.#delete(KIND.nodePool, { name: this.#named.name });
    for (const { metadata } of await this.#claims()) await this.#delete(KIND.nodeClaim, metadata);
  }

  async await({ step, done, why, fix }: Step, timeoutMs: number, signal?: AbortSignal): Promise<StepResult> {
    const { host, clock } = this.#context;
    const startedAt = clock.now();
    const seconds = () => Math.round((clock.now() - startedAt) / SECOND_MS);
    let lastWord: string | undefined;
    while (clock.now() - startedAt < timeoutMs && !signal?.aborted) {
      progress(host, `Waiting on step "${step}", ${seconds()}s...`);
      const seen = await this.#look().catch((cause: unknown) => {
        if (!isOutage(cause)) throw cause;
      });
      const detail = seen && done(seen);
      if (detail) return { step, status: 'ok', seconds: seconds(), detail };
      lastWord = (seen && why?.(seen)) || lastWord;
      await clock.sleep(POLL_MS);
    }
    if (signal?.aborted) return { step, status: 'error', seconds: seconds(), detail: 'Interrupted.' };
    const detail = [`It had not happened after ${formatDuration(timeoutMs)}.`, lastWord ?? (await this.#lastEvent())];
    return { step, status: 'error', seconds: seconds(), detail: detail.join(' ').trim(), fix };
  }

  async #claims(): Promise<NodeClaim[]> {
    const labelSelector = `${LABEL.nodePool}=${this.#named.name}`;
    return (await this.#context.kube.list(KIND.nodeClaim, { labelSelector })).map(readClaim);
  }

  async #look(): Promise<TrialState> {
    const [claims, pod] = await Promise.all([this.#claims(), this.#context.kube.get(KIND.pod, this.#named)]);
    const claim = claims.find(({ metadata }) => !metadata.deletionTimestamp) ?? claims[0];
    return { claim, pod: podStatus.safeParse(pod?.status).data };
  }

  /** What Joiner last told the pod, which is where it says why it buys nothing. */
  async #lastEvent(): Promise<string> {
    const { name, namespace } = this.#named;
    const fieldSelector = `involvedObject.name=${name},source=joiner,type=Warning`;
    const events = await this.#context.kube.list(KIND.event, { namespace, fieldSelector }).catch(() => []);
    return said.safeParse(events.at(-1)).data?.message ?? '';
  }

  async #delete(kind: Kind, named: Named): Promise<void> {
    const { kube } = this.#context;
    const uid = (await kube.get(kind, named))?.metadata.uid;
    if (uid) await kube.delete(kind, named, { uid });
  }

  failure(step: string, cause: unknown): StepResult {
    const { name, namespace } = this.#named;
    const fix = `If NodePool ${name} or Pod ${namespace}/${name} is left, delete it.`;
    return { step, status: 'error', seconds: 0, detail: messageOf(cause), fix };
  }
}

/** Has the deployed Joiner buy one node for one pod, and removes both whatever happens. It stops at the first failure. */
export async function runTrial(context: DoctorContext, source: NodePool, options: TrialOptions): Promise<StepResult[]> {
  const trial = new Trial(context, options);
  const results: StepResult[] = [];
  try {
    await trial.start(source);
    for (const step of STEPS) {
      const result = await trial.await(step, options.timeoutMs, options.signal);
      results.push(result);
      if (result.status === 'error') break;
    }
  } catch (cause) {
    results.push(trial.failure(STEPS[results.length]?.step ?? 'run', cause));
  }
  const removal = trial.remove().then(() => trial.await(REMOVAL, Math.max(options.timeoutMs, LEAST_REMOVAL_MS)));
  results.push(await removal.catch((cause: unknown) => trial.failure(REMOVAL.step, cause)));
  progress(context.host, '');
  return results;
}

import { z } from 'zod';
import { messageOf } from '../../shared/kube/kube.ts';
import { publishOffer } from '../../shared/market/market.ts';
import type { StoredOffer } from '../../shared/market/stored-offer.ts';
import { accountOf } from '../../shared/model/account.ts';
import { condition } from '../../shared/model/api/metadata.ts';
import type { ConditionChange } from '../../shared/model/conditions.ts';
import { digest } from '../../shared/model/digest.ts';
import { ClassProblem, didYouMean, InputError } from '../../shared/model/input-error.ts';
import type { KubeObject } from '../../shared/model/kinds.ts';
import { LABEL } from '../../shared/model/labels.ts';
import { type ClassOffer, classKey, unusableOffer } from '../../shared/model/market.ts';
import { MINUTE_MS, SECOND_MS } from '../../shared/model/time.ts';
import { providerOfClass } from '../../shared/providers/registry.ts';
import type { Pass } from '../../shared/runtime/loop.ts';
import { recordType } from '../../shared/state/store.ts';
import type { ClassResult, ExaminedClass } from './decide/decide.ts';
import { withReady } from './decide/status-write.ts';

/** A little under a tick, so that every tick finds a class due. Wakes in between cost no calls. */
const FRESH_FOR_MS = 50 * SECOND_MS;
const RETRY_MS = 10 * SECOND_MS;

const kept = z.object({
  edition: z.string(),
  dueAt: z.number(),
  status: z.record(z.string(), z.unknown()),
  conditions: z
    .array(
      condition
        .pick({ type: true, status: true })
        .extend({ reason: z.string().optional(), message: z.string().optional() }),
    )
    .readonly(),
  warnings: z.array(z.string()).readonly(),
  failure: z.string().optional(),
  retryAt: z.number().optional(),
});
export type StoredClassResult = z.infer<typeof kept>;

/** By `classKey`. */
export const VERDICTS = recordType('class-verdict', kept);

export interface LiveClass extends ExaminedClass {
  readonly object: KubeObject;
}

/** Everything that a verdict rests on, but for what the provider finds. */
const editionOf = ({ cluster, mode }: Pass, { metadata }: LiveClass): string =>
  digest([metadata.uid, metadata.generation, metadata.annotations, metadata.labels, cluster, mode === 'observe']);

function unserved({ cluster }: Pass, { ref, object }: LiveClass): ClassProblem {
  const where = `${ref.kind}/${ref.name}`;
  const alias = accountOf(object);
  const provider = providerOfClass(ref.kind);
  const accounts = provider?.accountsOf?.(cluster) ?? [];
  if (alias && accounts.length > 0) {
    const known = accounts.flatMap((account) => account.alias ?? []);
    return new ClassProblem('AccountNotConfigured', {
      where: `${where}: ${LABEL.account}`,
      problem: `Cluster ${cluster.name} has no account "${alias}".${didYouMean(alias, known)}`,
      fix: "Add it to the cluster's accounts in Joiner's config. A class names an account by its alias there, never by id or ARN.",
    });
  }
  const problem = `Cluster ${cluster.name} is not set up for ${provider?.title}.`;
  const fix = "Set it up in Joiner's config, or use another kind of node class.";
  return new ClassProblem('ProviderNotConfigured', { where, problem, fix });
}

interface Answer extends ClassResult {
  readonly offer: ClassOffer;
  readonly isPolled?: boolean;
}

async function ask(pass: Pass, nodeClass: LiveClass): Promise<Answer> {
  const valid = { type: 'ValidationSucceeded', status: 'True' } as const;
  try {
    const provider = pass.providers.forClass(nodeClass.object);
    if (!provider) throw unserved(pass, nodeClass);
    const resolved = await provider.resolve(nodeClass.object, { readOnly: pass.mode === 'observe' });
    return { ...resolved, warnings: resolved.warnings ?? [], conditions: withReady([valid, ...resolved.conditions]) };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const reason = error instanceof ClassProblem ? error.reason : 'InvalidSpec';
    const conditions = withReady([{ ...valid, status: 'False', reason, message: error.message }]);
    return { offer: unusableOffer(nodeClass.object, error.message), status: {}, conditions, warnings: [] };
  }
}

/** An unusable class keeps its last types, which still price its nodes, and accepts anything, so none drifts. */
function offerToPublish(
  { ref }: LiveClass,
  offer: ClassOffer,
  ready: ConditionChange,
  before?: ClassOffer,
): ClassOffer {
  if (ready.status === 'True') return offer;
  const notReady = offer.notReady ?? `${ref.kind} ${ref.name} is not ready: ${ready.message}`;
  const types = offer.types.length > 0 ? offer.types : (before?.types ?? []);
  return { ...offer, notReady, accepts: {}, types: types.map((type) => ({ ...type, accepts: undefined })) };
}

/** After a fault that may pass, what was known stands. If nothing was, the class waits. */
function afterFailure(pass: Pass, { ref }: LiveClass, error: unknown, last: ClassResult | undefined): ClassResult {
  const failure = `${ref.kind} ${ref.name} could not be resolved, and is tried again. ${messageOf(error)}`;
  pass.logger.warn(failure, { error });
  return { status: {}, conditions: [], warnings: [], ...last, failure, retryAt: pass.clock.now() + RETRY_MS };
}

export interface Examination {
  readonly verdict: ClassResult;
  /** Set if it differs from the one before. */
  readonly published?: ClassOffer;
}

/**
 * Asks the class's provider, unless it was asked a moment ago. The offer is published before the status is written,
 * and launches go by the status, so no node is ever newer than the offer that drift compares it with.
 */
export async function examine(
  pass: Pass,
  nodeClass: LiveClass,
  known: { readonly verdict?: StoredClassResult; readonly stored?: StoredOffer },
): Promise<Examination> {
  const edition = editionOf(pass, nodeClass);
  const last = known.verdict?.edition === edition ? known.verdict : undefined;
  if (last && pass.clock.now() < last.dueAt) return { verdict: last };
  let verdict: ClassResult;
  let published: ClassOffer | undefined;
  try {
    const { offer: fresh, isPolled, ...answer } = await ask(pass, nodeClass);
    const ready = answer.conditions.at(-1) ?? { type: 'Ready', status: 'Unknown' };
    const offer = offerToPublish(nodeClass, fresh, ready, known.stored?.offer);
    const scope = pass.providers.forClass(nodeClass.object)?.scope ?? '';
    if (await publishOffer(pass, { uid: nodeClass.metadata.uid, scope, offer })) published = offer;
    verdict = { ...answer, retryAt: offer.notReady || isPolled ? pass.clock.now() + MINUTE_MS : undefined };
  } catch (error) {
    verdict = afterFailure(pass, nodeClass, error, last);
  }
  const dueAt = Math.min(verdict.retryAt ?? Infinity, pass.clock.now() + FRESH_FOR_MS);
  await pass.store.put(VERDICTS, classKey(nodeClass.ref), { ...verdict, edition, dueAt });
  return { verdict, published };
}

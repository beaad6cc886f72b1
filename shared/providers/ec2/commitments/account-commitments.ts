import type { Instance } from '@aws-sdk/client-ec2';
import { z } from 'zod';
import { type Commitment, type Commitments, commitment, coverageOf, usage } from '../../../model/commitments.ts';
import { once } from '../../../model/memo.ts';
import { sumBy } from '../../../model/ranking.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '../../../model/time.ts';
import { type BlobType, getBlob, putBlob } from '../../../state/blob-cache.ts';
import { recordType } from '../../../state/store.ts';
import type { ResolvedClass } from '../../provider.ts';
import { type Account, codeOf } from '../account.ts';
import { TAG } from '../api/tag-keys.ts';
import { commitmentsIn, shareOf, statedCommitments } from '../catalog/commitments.ts';
import type { Catalog } from '../catalog/instance-spec.ts';
import { liveCatalog } from '../live-catalog.ts';
import { datedRecord, recent } from '../recent.ts';
import { fromTagList } from '../tags.ts';
import { zoneNamesOf } from '../zones.ts';
import { fetchPurchased } from './purchased.ts';
import { notePlanUse, unseenUse } from './unseen-usage.ts';
import { fetchUsage } from './visible-usage.ts';

const READ_EVERY_MS = 3 * HOUR_MS;
const RETRY_MS = 30 * MINUTE_MS;
/** About how long two clusters may both count on one spare hour. */
const USAGE_EVERY_MS = 100 * SECOND_MS;

export const COMMITMENTS: BlobType<Commitment[]> = { name: 'ec2-commitments', version: 1, schema: z.array(commitment) };
export const COMMITMENT_READS = recordType(
  'ec2-commitment-read',
  z.object({ digest: z.string().optional(), dueAt: z.number(), failure: z.string().optional() }),
);
export const OTHERS_USAGE = datedRecord('ec2-others-usage', z.array(usage));

/** The latest answer, and why it is not fresh. Most accounts have none, and then only the record is read. */
async function purchasedBy(
  account: Account,
  catalog: () => Promise<Catalog>,
): Promise<{ items: Commitment[]; failure?: string }> {
  const { store, blobs, clock, scope: key, settings } = account;
  let record = await store.get(COMMITMENT_READS, key);
  if (!record || record.dueAt <= clock.now()) {
    try {
      const purchased = await fetchPurchased(account, !settings.isolatedVpc);
      const value =
        purchased.instances.length + purchased.plans.length > 0 ? commitmentsIn(purchased, await catalog()) : [];
      const digest =
        value.length > 0 ? await putBlob(blobs, COMMITMENTS, { key, value, storedDigest: record?.digest }) : undefined;
      record = { digest, dueAt: clock.now() + READ_EVERY_MS };
    } catch (error) {
      record = { ...record, dueAt: clock.now() + RETRY_MS, failure: codeOf(error) };
    }
    await store.put(COMMITMENT_READS, key, record);
  }
  const { digest, failure } = record;
  return { items: (digest && (await getBlob(blobs, COMMITMENTS, { key, digest }))) || [], failure };
}

function clusterOf({ Tags }: Instance): string {
  const tags = fromTagList(Tags);
  return (TAG.nodePool in tags && tags[TAG.eksCluster]) || '';
}

const dollarsIn = (items: readonly Commitment[], share: (item: Commitment) => number): number =>
  sumBy(items, (item) => (item.kind.endsWith('plan') ? item.amount * share(item) : 0));

/** Leaves of the Compute plans what usage out of sight does not take. Without an estimate of that, it leaves nothing. */
async function lessUnseen(account: Account, items: readonly Commitment[], warnings: string[]): Promise<Commitment[]> {
  const total = dollarsIn(items, ({ kind }) => Number(kind === 'compute-plan'));
  if (total === 0) return [...items];
  const reads = await account.store.get(COMMITMENT_READS, `${account.scope}/unseen`);
  let failure = reads && reads.dueAt > account.clock.now() ? reads.failure : undefined;
  let share = 0;
  try {
    if (!failure) share = Math.max(0, 1 - (await unseenUse(account)) / total);
  } catch (error) {
    failure = codeOf(error);
    await account.store.put(COMMITMENT_READS, `${account.scope}/unseen`, {
      dueAt: account.clock.now() + DAY_MS,
      failure,
    });
  }
  if (failure)
    warnings.push(
      `Cost Explorer cannot say how much of the Compute Savings Plans is spare (${failure}), so none is counted on. Allow ce:GetSavingsPlansUtilization, or set commitmentShare.`,
    );
  return items.map((item) => (item.kind === 'compute-plan' ? shareOf(item, share) : item));
}

async function commitmentsOf(account: Account, warnings: string[]): Promise<Commitments | undefined> {
  const { settings, scope, clock } = account;
  const { commitmentShare: share } = settings;
  if (share === 0) return undefined;
  const catalog = once(async () => (await liveCatalog(account)).catalog);
  const { items: all, failure } = await purchasedBy(account, catalog);
  const read = all.filter(({ endsAt = Infinity }) => endsAt > clock.now());
  if (failure) {
    const standIn =
      read.length > 0
        ? 'the last answer is used, and no node is moved unless list prices agree'
        : 'list prices are used';
    warnings.push(
      `Savings Plans and Reserved Instances cannot be read (${failure}), so ${standIn}. Allow the calls in docs/commitments.md, or set commitmentShare: 0.`,
    );
  }
  if (read.length + settings.commitments.length === 0) return undefined;

  const stated = statedCommitments(settings, await catalog());
  const isStale = (failure !== undefined && read.length > 0) || undefined;
  if (share !== undefined)
    return { scope, items: [...read, ...stated].map((item) => shareOf(item, share)), others: [], isStale };
  const others = await recent(account, OTHERS_USAGE, USAGE_EVERY_MS, async () => {
    const name = account.config.clusterName;
    // Any order will do, as long as every cluster knows the same one.
    const seen = await fetchUsage(account, await catalog(), {
      isOwn: (each) => clusterOf(each) === name,
      yields: (each) => clusterOf(each) > name,
    });
    const { used } = coverageOf(read, [...seen.own, ...seen.others]);
    await notePlanUse(
      account,
      dollarsIn(read, (item) => used.get(item) ?? 0),
    );
    return seen.others;
  });
  return {
    scope,
    items: [...(await lessUnseen(account, read, warnings)), ...stated].filter(({ amount }) => amount > 0),
    others,
    isStale,
  };
}

/** Adds to a class's offer what its account has paid for already. */
export async function withCommitments(account: Account, resolved: ResolvedClass): Promise<ResolvedClass> {
  const warnings = [...(resolved.warnings ?? [])];
  const found = await commitmentsOf(account, warnings);
  if (!found) return { ...resolved, warnings };
  // AWS names zones as the account does.
  const zones = await zoneNamesOf(account);
  const items = found.items.map((item) => ({ ...item, zone: item.zone && zones.clusterNameOf(item.zone) }));
  const others = found.others.map((line) => ({ ...line, zone: zones.clusterNameOf(line.zone) }));
  return {
    ...resolved,
    warnings,
    isPolled: true,
    offer: { ...resolved.offer, commitments: { ...found, items, others } },
  };
}

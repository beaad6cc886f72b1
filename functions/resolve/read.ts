import { z } from 'zod';
import { listIfServed } from '../../shared/kube/client.ts';
import { publishedOffers } from '../../shared/market/market.ts';
import { conditions, objectMeta } from '../../shared/model/api/metadata.ts';
import type { ClusterView } from '../../shared/model/cluster-view.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { classKey, classRefOf } from '../../shared/model/market.ts';
import { CLASS_KINDS, classKindOf } from '../../shared/providers/registry.ts';
import type { Pass } from '../../shared/runtime/loop.ts';
import { hasTimeLeft } from '../../shared/runtime/loop.ts';
import type { LiveObject, ResolutionInput } from './decide/decide.ts';
import { examine, type LiveClass, VERDICTS } from './examine.ts';

const live = z.object({ metadata: objectMeta, status: z.looseObject({ conditions }).prefault({}) });
const withClassRef = z.object({
  spec: z.object({
    template: z.object({ spec: z.object({ nodeClassRef: z.object({ group: z.string(), kind: z.string() }) }) }),
  }),
});

export interface Reading extends ResolutionInput {
  readonly classes: readonly LiveClass[];
  readonly anyOfferChanged: boolean;
  /** The pass ran out of time before it had examined every class. */
  readonly unfinished: boolean;
}

/** Snapshots hold no class's spec, so classes are listed. */
async function listClasses({ kube }: Pass, view: ClusterView): Promise<LiveClass[]> {
  const named = new Set([
    ...view.nodeClasses.map(({ ref }) => ref.kind),
    ...view.pools.map(({ spec }) => spec.template.spec.nodeClassRef.kind),
    ...view.rejected.map(({ kind }) => kind),
  ]);
  const lists = CLASS_KINDS.filter(({ kind }) => named.has(kind)).map(async (kind) =>
    (await listIfServed(kube, kind)).flatMap((object) => {
      const { data } = live.safeParse(object);
      return data ? { ...data, kind, object, ref: classRefOf(object) } : [];
    }),
  );
  return (await Promise.all(lists)).flat();
}

/** Those of a class kind that Joiner does not serve are another controller's, whatever is wrong with them. */
async function getInvalidPools({ kube }: Pass, view: ClusterView): Promise<LiveObject[]> {
  const rejected = view.rejected.filter(({ kind }) => kind === KIND.nodePool.kind);
  return (await Promise.all(rejected.map(({ name }) => kube.get(KIND.nodePool, { name })))).flatMap((object) => {
    const ref = withClassRef.safeParse(object).data?.spec.template.spec.nodeClassRef;
    return ref && !classKindOf(ref) ? [] : (live.safeParse(object).data ?? []);
  });
}

/** Offers are published here and not with the statuses, because a cluster that is only observed needs them too. */
export async function readResolution(pass: Pass): Promise<Reading> {
  const [view, verdicts] = await Promise.all([pass.view(), pass.store.list(VERDICTS)]);
  const [found, invalidPools] = await Promise.all([listClasses(pass, view), getInvalidPools(pass, view)]);
  const stored = await publishedOffers(pass, found);
  const offers = new Map([...stored].map(([key, { offer }]) => [key, offer]));
  const classes = new Map(found.map((each) => [classKey(each.ref), each]));
  const flags = { anyOfferChanged: false, unfinished: false };

  // One account's classes go in turn, since they share its catalog. A slow account holds up no other.
  async function examineInTurn(inAccount: readonly LiveClass[]): Promise<void> {
    for (const nodeClass of inAccount) {
      flags.unfinished ||= !hasTimeLeft(pass);
      if (flags.unfinished) return;
      const key = classKey(nodeClass.ref);
      const { verdict, published } = await examine(pass, nodeClass, {
        verdict: verdicts.get(key),
        stored: stored.get(key),
      });
      classes.set(key, { ...nodeClass, verdict });
      if (published) offers.set(key, published);
      flags.anyOfferChanged ||= published !== undefined;
    }
  }
  const lasting = found.filter(({ metadata }) => !metadata.deletionTimestamp);
  await Promise.all(
    [...Map.groupBy(lasting, ({ object }) => pass.providers.forClass(object)).values()].map(examineInTurn),
  );
  return { view, invalidPools, offers, classes: [...classes.values()], ...flags };
}

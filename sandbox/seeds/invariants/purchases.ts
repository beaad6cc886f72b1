import { KIND, type KubeObject } from '../../../shared/model/kinds.ts';
import { readPod } from '../../../shared/model/kubernetes/pod.ts';
import { LABEL } from '../../../shared/model/labels.ts';
import { MOVE_ANNOTATION } from '../../../shared/model/records/moves.ts';
import { PLANNED_PODS } from '../../../shared/model/records/planned-pods.ts';
import { DISRUPTED_TAINT } from '../../../shared/model/taints.ts';
import { type EpochMs, MINUTE_MS, SECOND_MS } from '../../../shared/model/time.ts';
import { readClaim } from '../../../shared/view/karpenter.ts';
import { valueAt } from '../../memory/kube/merge-patch.ts';
import { type Claim, conditionOf, isDeleting, isReady, type Pod } from '../../memory/kube/objects.ts';
import type { Witness } from './witness.ts';
import { machineOf } from './witness.ts';

/** Joiner may rightly buy from a view this old: a lagging watch, then a dead relay's last snapshot, then a slow pass. */
const STALE_FOR_MS = 2 * MINUTE_MS;
/** How long even a healthy relay may take to publish a change. */
const RELAYED_WITHIN_MS = 2 * SECOND_MS;

/** A machine that has had no Node for a third of the default `registrationTimeout` need not be counted on. */
const LATE_AFTER_MS = 5 * MINUTE_MS;

const appOf = ({ metadata }: Pod): string => metadata.labels?.app ?? '';
const annotation = ({ metadata }: Claim, name: string): string | undefined => metadata.annotations?.[name];

/** For each app, how many of its pods have no node that is staying. */
function homeless(witness: Witness): Map<string, number> {
  const { store, claims, nodes } = witness.cluster;
  const leaving = new Set(claims.filter(isDeleting).map(({ status }) => status?.providerID));
  const counts = new Map<string, number>();
  const add = (app: string, count: number) => counts.set(app, (counts.get(app) ?? 0) + count);
  for (const { metadata, spec } of [...store.deployments.list(), ...store.statefulSets.list()]) {
    add(metadata.name, spec.replicas ?? 0);
  }
  for (const node of nodes) {
    const isTainted = node.spec?.taints?.some(({ key }) => key === DISRUPTED_TAINT.key);
    if (!isReady(node) || isDeleting(node) || isTainted || leaving.has(node.spec?.providerID)) continue;
    for (const pod of store.podsOn(node.metadata.name)) if (!isDeleting(pod)) add(appOf(pod), -1);
  }
  return counts;
}

const allowsSeveralZones = (claim: KubeObject): boolean =>
  readClaim(claim).spec.requirements.some(({ key, values = [] }) => key === LABEL.zone && values.length > 1);

/** A gang that has turned to another zone has no use for a claim in the first, which other pods may keep. */
function isLeftByGang(claim: Claim, latest: Claim): boolean {
  const zonesOf = (each: Claim) =>
    `${readClaim(each).spec.requirements.findLast(({ key }) => key === LABEL.zone)?.values}`;
  return [claim, latest].every((each) => annotation(each, 'joiner.sh/gang')) && zonesOf(claim) !== zonesOf(latest);
}

/** Claims still on their way may not add up to more pods of an app than lacked a node while they were bought. */
export function onePodCapacityOnce(witness: Witness): void {
  const { cluster } = witness;
  const appOfShape = new Map<string, string>();
  const seen = new Set<string>();
  /** A volume ties its pod to one zone, so a claim that was made before Joiner saw the volume may be of no use to it. */
  const boughtUntied = new Set<string>();
  let tiedAt = Number.NEGATIVE_INFINITY;
  const history: { until: EpochMs; counts: Map<string, number> }[] = [];
  cluster.store.onChange((table, { type, object }) => {
    if (table.resource.kind === 'Pod' && !seen.has(appOf(object as Pod))) {
      seen.add(appOf(object as Pod));
      appOfShape.set(readPod(object).shape.id, appOf(object as Pod));
    }
    if (table.resource.kind === KIND.volume.kind && type === 'ADDED') {
      tiedAt = witness.now;
      for (const claim of cluster.claims) noteUntied(claim);
    }
    if (['Pod', 'Node', 'Deployment', 'StatefulSet'].includes(table.resource.kind)) sample();
  });
  function noteUntied({ metadata }: KubeObject): void {
    for (const pod of cluster.pods) if (readPod(pod).volumeClaims) boughtUntied.add(`${metadata.name} ${appOf(pod)}`);
  }
  function isLate(claim: Claim): boolean {
    return (
      witness.now - Date.parse(conditionOf(claim, 'Launched')?.lastTransitionTime ?? '') >= LATE_AFTER_MS &&
      machineOf(claim) !== undefined
    );
  }
  function sample(): void {
    const last = history.at(-1);
    if (last) last.until = witness.now;
    history.push({ until: Number.POSITIVE_INFINITY, counts: homeless(witness) });
  }

  witness.onClaim(({ type, object, before }) => {
    if (before && isDeleting(object) !== isDeleting(before)) sample();
    if (type !== 'ADDED' || witness.cause?.by !== 'provision') return;
    if (witness.now < tiedAt + RELAYED_WITHIN_MS && allowsSeveralZones(object)) noteUntied(object);
    const coming = cluster.claims.filter(
      (claim) =>
        !isDeleting(claim) &&
        !witness.nodeOf(claim) &&
        !isLate(claim) &&
        !isLeftByGang(claim, object) &&
        !annotation(claim, MOVE_ANNOTATION.replacementFor),
    );
    const since = Math.min(...coming.map(({ metadata }) => Date.parse(metadata.creationTimestamp))) - STALE_FOR_MS;
    const bought = new Map<string, number>();
    for (const claim of coming) {
      for (const entry of annotation(claim, PLANNED_PODS)?.split(' ').slice(1) ?? []) {
        const [shape = '', count] = entry.split('=');
        const app = appOfShape.get(shape);
        if (app && !boughtUntied.has(`${claim.metadata.name} ${app}`))
          bought.set(app, (bought.get(app) ?? 0) + Number(count));
      }
    }
    for (const [app, count] of bought) {
      const most = Math.max(...history.filter(({ until }) => until >= since).map(({ counts }) => counts.get(app) ?? 0));
      witness.require(
        count <= most,
        'One pod, capacity once',
        () => `${count} of ${app} are bought for, and ${most} needed it.`,
      );
    }
  });
}

export function limitsHold(witness: Witness): void {
  const { cluster } = witness;
  witness.onClaim(({ type, object }) => {
    if (type !== 'ADDED') return;
    const name = object.metadata.labels?.[LABEL.nodePool] ?? '';
    const limit = Number(
      valueAt(cluster.pools.find(KIND.nodePool)?.get({ name }), ['spec', 'limits', 'nodes']) ?? Infinity,
    );
    const staying = cluster.claims.filter(
      (claim) =>
        claim.metadata.labels?.[LABEL.nodePool] === name &&
        !isDeleting(claim) &&
        !annotation(claim, MOVE_ANNOTATION.move),
    );
    witness.require(
      staying.length <= limit,
      'Limits hold',
      () => `${name} has ${staying.length} claims, and may have ${limit}.`,
    );
  });
}

export function updatesAreGuarded(witness: Witness): void {
  witness.cluster.hub.network.onCall(({ action, path, body }) => {
    const isGuarded = !action.startsWith('kube:patch') || body.includes('"resourceVersion"');
    witness.require(isGuarded, 'Every update carries a version', () => `${path} was patched without one.`);
  });
}

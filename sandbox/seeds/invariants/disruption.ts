import { KIND } from '../../../shared/model/kinds.ts';
import { DO_NOT_DISRUPT, LABEL } from '../../../shared/model/labels.ts';
import { CLAIM_ANNOTATION } from '../../../shared/model/records/claims.ts';
import { MOVE_ANNOTATION } from '../../../shared/model/records/moves.ts';
import { DISRUPTED_TAINT } from '../../../shared/model/taints.ts';
import { parseDurationMs, SECOND_MS } from '../../../shared/model/time.ts';
import { valueAt } from '../../memory/kube/merge-patch.ts';
import {
  type Claim,
  conditionOf,
  controllerOf,
  isActive,
  isDeleting,
  isReady,
  type Pod,
  scaled,
} from '../../memory/kube/objects.ts';
import { machineOf, recorded, type Witness } from './witness.ts';

const isProtected = (pod: Pod): boolean => isActive(pod) && pod.metadata.annotations?.[DO_NOT_DISRUPT] === 'true';
const poolOf = ({ metadata }: Claim): string => metadata.labels?.[LABEL.nodePool] ?? '';
const graceMsOf = (claim: Claim): number | undefined =>
  parseDurationMs(String(valueAt(claim, ['spec', 'terminationGracePeriod'])));

function isVoluntary(claim: Claim): boolean {
  const reason = recorded(claim, CLAIM_ANNOTATION.removal, 'reason');
  return isDeleting(claim) && (reason === 'Empty' || reason === 'Underutilized' || reason === 'Drifted');
}

/** A sleep's own grace period overrides PDBs, and never do-not-disrupt. */
function hasSleepGraceEnded({ cluster, now }: Witness, claim: Claim): boolean {
  const order = cluster.get('NodePool', poolOf(claim))?.metadata.annotations?.['joiner.sh/sleep-order'];
  const endsAt =
    Date.parse(claim.metadata.deletionTimestamp ?? '') + (JSON.parse(order ?? '{}').sleep?.graceMs ?? Infinity);
  return recorded(claim, CLAIM_ANNOTATION.removal, 'reason') === 'Asleep' && now >= endsAt;
}

/** Only a machine that is dead or going, or a claim's grace period running out, overrides what protects a pod. */
function mayForce(witness: Witness, claim: Claim, pod: Pod): boolean {
  if (!isProtected(pod) && hasSleepGraceEnded(witness, claim)) return true;
  const deadline = Date.parse(claim.metadata.deletionTimestamp ?? '') + (graceMsOf(claim) ?? Number.POSITIVE_INFINITY);
  return witness.isDoomed(claim) || witness.now >= deadline - (pod.spec.terminationGracePeriodSeconds ?? 0) * SECOND_MS;
}

/** The API server holds an eviction to the PDBs, so what is left to check is every way around it. */
export function podsAreProtected(witness: Witness): void {
  const promise = 'No PDB or do-not-disrupt is overridden';
  const { store } = witness.cluster;
  store.pods.onChange(({ object, before }) => {
    const { cause } = witness;
    if (!cause || !before || !isActive(before) || !isDeleting(object)) return;
    const { name } = before.metadata;
    const claim = witness.claimOn(before.spec.nodeName);
    witness.require(!claim || isDeleting(claim), promise, () => `${name} was removed from a node that is staying.`);
    const isForced = cause.action === 'kube:delete pods' || isProtected(before);
    if (claim && isForced)
      witness.require(mayForce(witness, claim, before), promise, () => `${name} met ${cause.action}.`);
  });
  witness.machines.onTermination(({ id }) => {
    const claim = witness.cluster.claims.find((each) => machineOf(each) === id);
    const node = claim && witness.nodeOf(claim);
    for (const pod of node ? store.podsOn(node.metadata.name) : []) {
      if (!claim || !isActive(pod) || !isReady(pod) || controllerOf(pod)?.kind === 'DaemonSet') continue;
      witness.require(mayForce(witness, claim, pod), promise, () => `${id} was terminated under ${pod.metadata.name}.`);
    }
  });
}

export function movesAreSafe(witness: Witness): void {
  const { cluster } = witness;
  let mostClaims = 0;
  witness.onClaim(({ object: claim, before }) => {
    mostClaims = Math.max(mostClaims, cluster.claims.length);
    if (!before || isDeleting(before) || !isVoluntary(claim) || witness.cause?.by !== 'disrupt') return;
    const { name } = claim.metadata;
    const node = witness.nodeOf(claim);
    const promise = 'Taint, look again, then act';
    const isTainted = node?.spec?.taints?.some(({ key }) => key === DISRUPTED_TAINT.key) ?? !node;
    witness.require(isTainted, promise, () => `${name} was deleted with its node untainted.`);
    const holder = graceMsOf(claim) === undefined && node && cluster.store.podsOn(node.metadata.name).find(isProtected);
    if (holder) witness.require(false, promise, () => `${name} was deleted under ${holder.metadata.name}.`);

    const move = recorded(claim, MOVE_ANNOTATION.move, 'id');
    const replacements = cluster.claims.filter(
      ({ metadata }) => move && metadata.annotations?.[MOVE_ANNOTATION.replacementFor] === move,
    );
    const early = replacements.some((each) => conditionOf(each, 'Initialized')?.status !== 'True');
    witness.require(!early, 'Replacements come first', () => `${name} was deleted before its replacement was ready.`);

    const pool = cluster.pools.find(KIND.nodePool)?.get({ name: poolOf(claim) });
    const text = String(
      valueAt(pool, ['spec', 'disruption', 'budgets']) && Object(pool).spec.disruption.budgets[0].nodes,
    );
    const allowed = text.endsWith('%') ? scaled(text, mostClaims) : Number(text);
    const draining = cluster.claims.filter(
      (each) => poolOf(each) === poolOf(claim) && isVoluntary(each) && witness.stateOf(each) === 'running',
    );
    witness.require(
      draining.length <= allowed,
      'No budget is exceeded',
      () => `${draining.length} nodes of ${poolOf(claim)} are leaving, and ${allowed} may.`,
    );
  });
}

import { LABEL } from '../../model/labels.ts';
import { memo, once } from '../../model/memo.ts';
import type { Blueprint } from '../problem/blueprints.ts';
import { type Board, type Host, hasRoomFor, loadOf, type NewHost } from '../problem/board.ts';
import { type Need, withLooser } from '../problem/need.ts';
import type { Problem } from '../problem/problem.ts';
import { fits, plus, type Vector } from '../problem/vector.ts';
import { tightestHost } from './fill.ts';
import { keepsTies, type Ties, tiesOf } from './resize.ts';
import type { Steps } from './steps.ts';

/** Rounding leaves its waste on the cheapest few hosts, so only they are emptied or merged. */
const MOST_REWORKED = 12;
const SAME_COST = 1e-9;

function cheapestHolding(
  problem: Problem,
  load: Vector,
  atMost: number,
  suits: (each: Blueprint) => boolean,
): Blueprint | undefined {
  for (const blueprint of problem.blueprints()) {
    if (blueprint.cost > atMost) break;
    if (fits(load, blueprint.room) && suits(blueprint)) return blueprint;
  }
  return undefined;
}

/** Closes empty hosts, and makes each of the others the cheapest blueprint that holds its pods. */
export function shrink(problem: Problem, board: Board): void {
  for (const host of board.bought) {
    const ties = once(() => tiesOf(host));
    const suits = (each: Blueprint) => board.affords(each, host.blueprint) && keepsTies(ties(), each);
    const smaller =
      host.needs.length > 0 && cheapestHolding(problem, loadOf(host), host.blueprint.cost - SAME_COST, suits);
    if (smaller) board.resize(host, smaller);
    else if (host.needs.length === 0) board.close(host);
  }
}

/** Moves all of a host's pods to `others` and closes it, or changes nothing. Each pod stays in its domains. */
function emptyInto(problem: Problem, board: Board, source: NewHost, others: readonly Host[]): boolean {
  const moved: { need: Need; host: Host }[] = [];
  for (const need of [...source.needs]) {
    const refused = problem.refusals.get(need.group);
    const isAlike = ({ node, name }: Host) =>
      !refused?.has(name) && need.pinnedKeys.every((key) => node.label(key) === source.node.label(key));
    const host = tightestHostAfterLifting(
      board,
      need,
      source,
      others.filter((each) => hasRoomFor(each, need) && isAlike(each)),
    );
    if (!host) break;
    moved.push({ need, host });
  }
  if (source.needs.length === 0) {
    board.close(source);
    return true;
  }
  for (const { need, host } of moved) {
    board.lift(need, host);
    board.put(need, source);
  }
  return false;
}

function tightestHostAfterLifting(board: Board, need: Need, source: Host, hosts: readonly Host[]): Host | undefined {
  board.lift(need, source);
  const host = tightestHost(board, need, hosts);
  board.put(need, host ?? source);
  return host;
}

/** One node in place of two, even at the same price: it strands less, and runs one set of daemons. */
function merge(
  problem: Problem,
  board: Board,
  source: NewHost,
  target: NewHost,
  tiesFor: (host: NewHost) => Ties,
): boolean {
  const before = target.blueprint;
  const suits = (each: Blueprint) =>
    keepsTies(tiesFor(source), each) && keepsTies(tiesFor(target), each) && board.affords(each, before);
  const both = cheapestHolding(
    problem,
    plus(loadOf(source), loadOf(target)),
    source.blueprint.cost + before.cost + SAME_COST,
    suits,
  );
  if (!both) return false;
  board.resize(target, both);
  if (emptyInto(problem, board, source, [target])) return true;
  board.resize(target, before);
  return false;
}

/** Takes out what rounding left over. */
export function trim(problem: Problem, board: Board, steps: Steps): void {
  shrink(problem, board);
  // Counting only the domains that have nodes, taking a pod off a node could break a spread for the pods elsewhere.
  if (!board.countsBuyableDomains) return;
  const attracting = problem.needs
    .flatMap(withLooser)
    .flatMap(({ affinities }) => affinities.flatMap(({ tallies }) => tallies));
  const together = new Set(attracting.filter(({ key }) => key === LABEL.hostname));
  const isAnchored = (need: Need) =>
    [...need.feeds, ...need.affinities.flatMap(({ tallies }) => tallies)].some((each) => together.has(each));
  const cheapestFirst = () => board.bought.toSorted((a, b) => a.blueprint.cost - b.blueprint.cost);
  const ties = new Map<NewHost, Ties>();
  const tiesFor = (host: NewHost) => memo(ties, host, () => tiesOf(host));
  for (const source of cheapestFirst().slice(0, MOST_REWORKED)) {
    if (together.size > 0 && source.needs.some(isAnchored)) continue;
    const others = cheapestFirst().filter((host) => host !== source);
    steps.left -= 4 * MOST_REWORKED * problem.blueprints().length + source.needs.length * others.length;
    const isGone =
      emptyInto(problem, board, source, [...board.standing, ...others]) ||
      others.slice(0, 4 * MOST_REWORKED).some((target) => merge(problem, board, source, target, tiesFor));
    if (isGone) ties.clear();
  }
}

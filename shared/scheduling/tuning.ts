import type { Resources } from '../model/resources.ts';
import { GIB } from '../model/resources.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '../model/time.ts';

// Numbers that were chosen by measuring price, evictions and speed. Change one only with `npm run bench`.
// A limit or a timeout that a safety rule depends on stays beside that rule.

export const COST = {
  /** Instance types. A spot claim with fewer is interrupted more often. */
  wideSpotTypes: 10,
  /** Times the price. Such a claim must save this much to be chosen. */
  narrowSpotFactor: 1.15,
  /** Times the price. A type may cost this much more for each generation that it is newer, since its cores are far faster. */
  generationFactor: 1.01,
  /** Share of the list price that committed capacity still counts as, so that a plan takes no more of it than it needs. */
  committedFloor: 0.02,
  /** Share of the list price. Below it, a node is bought for the sake of a commitment. */
  committedBelow: 0.9,
  /** Times the price. Under BestEffort, a pool's minValues gives way only to a saving this large. */
  unmetMinValuesFactor: 4,
  /** Shares of the CPU above its baseline to which a burstable type may be filled, each at its own price. */
  burstSteps: [0, 0.2, 0.5, 1],
  /** Cores for each unit of a resource. It only orders and groups pods, so it follows no price list. */
  coresPerUnit: {
    cpu: 1e-3,
    memory: 1 / (6 * GIB),
    pods: 0.02,
    'ephemeral-storage': 1 / (20 * GIB),
  } as Resources,
};

export const SOLVER = {
  /** Steps, each about one comparison of a pod with a node. It keeps a solve well inside one pass. */
  maxSteps: 20_000_000,
  /** Pod classes and rounds of column generation, for the cheapest plan. */
  fineDetail: { classes: 32, firstRounds: 24, laterRounds: 3 },
  /** Pod shapes. With this many, a little more room seldom fits one more pod, so near twins are skipped. */
  manyShapes: 12,
  /** The same for a hedge, which has room to spare and so needs less precision. */
  coarseDetail: { classes: 12, firstRounds: 6, laterRounds: 1 },
  /** Rounds of column generation that run even when the steps have run out. */
  fewestRounds: 3,
  /** Share of its cost by which a pattern must be worth more than it costs. Less is rounding noise. */
  patternMargin: 0.001,
  /** Worth over cost. An option whose best pattern is below this waits until the others stop improving. */
  promisingRatio: 0.93,
  /** Ratio of prices within which domains count as equal, so that load is shared between them. */
  samePriceRatio: 1.05,
  /** Shares. An option is a near twin if another has this much of its room for this much of its cost. */
  nearTwin: { room: 0.96, cost: 0.95 },
  /** Cores that one more node to spread over counts for, when pods are sorted into classes. */
  coresPerSpreadNode: 0.1,
  /** Bins. Rounding leaves its waste on the cheapest few, so only those are emptied or merged. */
  mostReworkedBins: 12,
  /** Times that pods are placed again because a later node opened a domain of their spread. */
  mostRespreads: 3,
  /** Domains. A spread over a key with more than `many` values, such as the instance type, is bought in `few`. */
  spreadDomains: { many: 8, few: 3 },
};

export const HEDGE = {
  /** Pods. Among fewer, what kube-scheduler strands is mostly chance. */
  fewestPods: 100,
  /** Pods. Below this a hedge nearly always wins, so the cheapest plan is solved less precisely. */
  manyPods: 500,
  /** Rehearsals of one plan: as many as place `pods` in all, since chance matters more to a small plan. */
  rehearsals: { fewest: 2, most: 6, pods: 1800 },
  /** Times the best price. Stranded pods are few and unlike each other, so their nodes cost more. */
  topUpFactor: 1.3,
  /** Share of its price. A plan that is expected to need less than this on top is good enough. */
  smallLoss: 0.015,
  /** Share above the lower bound that a hedge may cost: `least + perPods / pods`, up to `most`. */
  premium: { least: 0.04, perPods: 24, most: 0.12 },
  /** Times the CPU and memory asked for. Memory is cheaper, and spare memory lets any pods share a node. */
  evenPaddings: [
    [1.003, 1.3],
    [1.05, 1.25],
    [1.003, 1.18],
  ],
  /** Plans with even zones to rehearse, since each takes steps. */
  mostEvenPlans: 2,
  /** Nodes. Up to here every combination can be tried, and beyond it one node hardly matters. */
  mostNodesInZone: 6,
  /** Share of the largest pod that a node leaves unused: half on average, and more for what that strands. */
  wastedShare: 0.65,
};

export const PROVISIONING = {
  /** A node that has had room for an unbound pod for this long is taken to refuse it. */
  refusedAfterMs: 2 * MINUTE_MS,
  /** How long pods wait, after their node has started, for the rest of their scale-up to be bound. */
  landingMs: MINUTE_MS,
  /** How long before a held pod can leave its next node is bought: about one boot. */
  leadMs: 2 * MINUTE_MS,
  /** Instance types in one launch: enough for spot to choose well, and few enough for one request. */
  mostTypes: 60,
  /** Times the cheapest price. Spot may launch any choice, so only those this near are given, or the `fewestTypes` within `widest`. */
  spotBand: { usual: 1.15, fewestTypes: 5, widest: 1.24 },
  /** Dollars an hour. For the smallest nodes, so little is worth paying beyond that band to have those types. */
  spotBandSlack: 0.01,
  /** Pods. A smaller scale-up strands too little to be worth a registration window. */
  fewestPodsForWindow: 20,
  /** How long kube-scheduler takes to bind pods. Its default rate limit allows 50 a second. */
  binding: { leastMs: 2 * SECOND_MS, msPerPod: 20 },
};

export const CONSOLIDATION = {
  /** Steps, each about one pod in one what-if. It keeps a search well inside one pass. */
  maxSteps: 40_000,
  /** Shares of those steps at which each kind of trial stops. The rest is for choosing. */
  stepShares: { singles: 0.45, groups: 0.6, slack: 0.95 },
  /** Nodes. In a cluster too large for one pass, the most promising are always tried and the rest take turns. */
  alwaysTried: 30,
  /** The wait after a search that found nothing: about a minute for 100 nodes. */
  restMsPerStep: 5,
  /** A shorter wait is not worth a write to the table. */
  shortestRestMs: 10 * SECOND_MS,
  /** Nodes from which groups are grown, most wasteful first. */
  groupSeeds: 24,
  /** Nodes that are tried as the next member of a group. */
  groupPartners: 32,
  /** Nodes in a grown group. The work grows with each, and larger sets are tried in bulk. */
  largestGroup: 4,
  /** Numbers of the most wasteful nodes that are tried together. */
  bulkSizes: [2, 3, 4, 6, 8, 12, 16, 24],
  /** Estimated share saved. The estimate ignores room on other nodes, so it is below what a move needs. */
  promisingShare: 0.03,
  /** Shares of spare CPU to plan again with, cheapest first. `existing: false` leaves other nodes out. */
  slacks: [
    { spare: 0.05 },
    { spare: 0.12 },
    { spare: 0.03, existing: false },
    { spare: 0.1, existing: false },
    { spare: 0.25 },
    { spare: 0.25, existing: false },
  ],
  /** Share saved on paper. With less, the slack would use up the saving. */
  wastefulShare: 0.12,
  /** Sets of nodes to plan again with slack, since each takes many steps. */
  mostReplanned: { bySaving: 2, byMerit: 4 },
  /** Under `Balanced`, the least share of a pool's price saved for each share of its pods disrupted. */
  balance: 0.5,
  /** Instance types. With fewer, spot is traded for spot that is cheap because it is about to be reclaimed. */
  spotTypes: 15,
  /** Pods. So few evictions are worth any saving that reaches the pool's minimum. */
  fewEvictions: 5,
  /** Share of what the pool's average pod costs, which each eviction beyond those should save. */
  savingPerEviction: 0.4,
  /** Times the price of their bare resources that whole pods cost at least, once kube-scheduler spreads them. */
  packingLoss: 1.05,
  /** A replacement that is slower than this holds up no other move. */
  longestTurnMs: 3 * MINUTE_MS,
  /** Even with `consolidateAfter: 0s`, a new node needs time to get the pods that it was bought for. */
  settleMs: 15 * SECOND_MS,
};

export const TREND = {
  /** Changes that are closer than this are one change, such as the steps of a rollout. */
  shortestGapMs: 25 * SECOND_MS,
  /** How many changes of a pool's demand are kept, and for how long. */
  changesKept: 12,
  rememberedMs: 6 * HOUR_MS,
  /** Changes. With fewer, a pool counts as steady. */
  fewestChanges: 4,
  /** Changes over which its direction is taken, and the share by which demand must have moved to have one. */
  direction: { changes: 3, share: 0.01 },
  /** Usual gaps between changes. After so long without one, a pool counts as steady again. */
  steadyAfterGaps: 4,
  /** The usual gap from which a pool changes slowly. In a faster one, spare room is soon used, and each move is judged by itself. */
  slowGapMs: 50 * SECOND_MS,
  /** By how much a slowly changing pool costs more than a fresh plan. */
  overpayment: {
    /** Share. Up to here, no pod is moved. */
    tolerated: 0.08,
    measuredEveryMs: 5 * MINUTE_MS,
    /** Long enough that one night's low does not undo what suits the days. */
    averagedOverMs: 16 * HOUR_MS,
    /** Share that is taken off that average for evicting every pod once. */
    evictionCharge: 0.2,
    podsAveragedOverMs: 7 * DAY_MS,
    /** Share. Above it, both now and on average, pods are moved as in a steady pool. */
    gross: 0.3,
    lastingMs: DAY_MS,
  },
  /** In such a pool. `least` and `perShareMoved` are times its average pod's price, which each eviction must save. `mostMoved` is a share of its pods, in a week. */
  slowEvictions: { least: 1 / 3, perShareMoved: 0.6, mostMoved: 0.9 },
  /** A merge of more nodes than the budget lets go at once: the most nodes, what a round takes besides `consolidateAfter`, and the longest for all. */
  mergeInRounds: { mostNodes: 48, roundMs: 2 * MINUTE_MS, withinMs: 45 * MINUTE_MS },
  /** Times that, for a move that buys nodes. Both are paid for meanwhile, and new nodes fit only the demand of the moment. */
  replacementFactor: 1.2,
  /** Times the price of the pool's average pod that each eviction must save. Room that is freed while demand rises is soon bought again. */
  savingPerEviction: { rising: 2, level: 1.2, falling: 1.2 },
  /** Times an ordinary eviction, for a pod that has a volume to move or is slow to start. */
  slowPodFactor: 2,
  /** Times the pool's unused room. Nodes worth this much are marked to empty, so that moved pods avoid the next to go. */
  emptyingShare: 2,
  /** Share of a slowly changing pool's price that is marked even while it is full, so that the next scale-down empties whole nodes. */
  slowEmptyingShare: 1 / 3,
  /** Times its merit, for a node that is marked already, so that marks do not flit between near equals. */
  emptyingLead: 1.3,
};

/** The most that each figure may be. `npm run bench` fails when one is above its limit. */
export const LIMITS: Readonly<Record<string, number>> = {
  // The first plan's price, over the lower bound.
  'plan price: services-300': 1.12,
  'plan price: uniform-500': 1.08,
  'plan price: batch-1000': 1.08,
  'plan price: services-2000': 1.08,
  'plan price: constrained-2000': 1.08,
  'plan price: alibaba-gpu-1019': 1.2,
  'plan price: services-20000': 1.08,
  'plan price: services-300, capped': 1.12,
  'plan price: uniform-500, capped': 1.08,
  'plan price: batch-1000, capped': 1.08,
  'plan price: services-2000, capped': 1.08,
  'plan price: constrained-2000, capped': 1.08,
  'plan: pods without a place': 0,
  'plan: faults that the checker found': 0,

  // Solve time, over Karpenter's.
  'solve time: services-300': 1,
  'solve time: uniform-500': 1,
  'solve time: batch-1000': 1,
  'solve time: services-2000': 1,
  'solve time: constrained-2000': 1 / 5,
  'solve time: alibaba-gpu-1019': 1,
  'solve time: services-20000': 1 / 20,
  'solve time: growth for ten times the pods': 12,

  // The bill once every pod runs under the real kube-scheduler, over Karpenter's.
  'live bill: geometric mean': 0.8,
  'live bill: worst': 0.95,
  'live bill, capped: geometric mean': 0.92,
  'live bill, capped: worst': 1.01,

  // The bill after consolidation, and the evictions that it took, over Karpenter's.
  'settled bill: geometric mean': 0.87,
  'settled bill: worst': 1,
  'settled bill: evictions': 1 / 3,
  'settled bill, capped: geometric mean': 0.96,
  'settled bill, capped: evictions': 1 / 3,
  'settled bill: runs not at rest': 0,
  'halved ÷ a fresh plan: worst': 1.15,

  // A cluster that scales and rolls out all the time.
  'busy: bill ÷ Karpenter': 0.98,
  'busy: evictions': 210,
  'busy: nodes bought': 89,
  'busy: mean wait ÷ Karpenter': 1,
  'busy: 99th percentile wait ÷ Karpenter': 1,
  'busy seeds: bill ÷ bound': 1.15,
  'busy seeds: evictions for each pod': 0.7,
  'week: bill ÷ fresh plans': 1.1,
  'week: evictions for each pod': 1,
  'week: pods moved twice in an hour': 0,
  'commitments: paid ÷ the best': 1.05,
  'commitments: paid ÷ buying at list prices': 1,
  'commitments: unused in the worst hour': 0.02,

  'markets: runs not at rest': 0,
  'markets: types asked for in a zone that lacks them': 0,
  'markets: worst bill over its plan': 1.25,

  // Seconds, as measured in the sandbox.
  'latency: a Deployment to its launched claim': 0.6,
  'latency: a bare pod to its launched claim': 0.6,
  'latency: a spot warning to CreateFleet': 1,
  'latency: 1,000 replicas to their last launch': 5,
  'price of 1,000 replicas, over one plan': 1.05,
  'cold start: slowest bundle, seconds': 0.5,

  // At 150,000 pods on 5,000 nodes. Growth is from a tenth of that, for the step that grows most.
  'scale: relay MiB': 512,
  'scale: snapshot MB': 3,
  'scale: lists at a hand-over': 0,
  'scale: provision seconds': 2,
  'scale: disrupt seconds': 20,
  'scale: any loop MiB': 1024,
  'scale: growth in CPU time': 12,
  'scale: growth in memory': 12,

  // The other clusters' time from pod to instance, over what it is when all are quiet.
  '100 clusters: slowdown with one unreachable': 2,
  '100 clusters: slowdown with one flooded': 2,
  // With 50 of them unreachable.
  '1000 clusters: slowdown from one': 2,
  'a full relay: peak ÷ its memory': 1,

  // Dollars, modelled.
  'monthly bill: one idle cluster': 15,
  'monthly bill: one busy cluster': 30,
  'monthly bill: each further quiet cluster': 1,
};

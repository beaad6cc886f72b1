import type { Case } from './cases.ts';
import type { ScaledUp } from './scale-up.ts';
import { type Figures, geometricMean, printTable, show } from './suite.ts';

export interface LiveBill {
  readonly the: Case;
  readonly pricePerHour: number;
  readonly nodes: number;
}

export function liveBillOf(the: Case, { census }: ScaledUp): LiveBill {
  const { pricePerHour, nodes } = census();
  console.error(`${the.name}: every pod runs, on ${nodes} nodes at $${show(pricePerHour)} an hour.`);
  return { the, pricePerHour, nodes };
}

const ratioOf = ({ the, pricePerHour }: LiveBill): number => pricePerHour / (the.baseline?.allRunning ?? Number.NaN);

export function liveBillFigures(runs: readonly LiveBill[], isWhole: boolean): Figures {
  printTable(
    'The bill once every pod runs under the real kube-scheduler',
    ['Workload', 'Nodes', 'Bill', '÷ bound', 'Karpenter', '÷ Karpenter'],
    runs.map((run) => {
      const { the, nodes, pricePerHour } = run;
      const prices = [pricePerHour, the.baseline && pricePerHour / the.baseline.bound, the.baseline?.allRunning];
      return [the.name, String(nodes), ...[...prices, ratioOf(run)].map((value) => show(value))];
    }),
  );
  const figures: Record<string, number> = {};
  for (const isCapped of [false, true]) {
    const title = isCapped ? 'live bill, capped' : 'live bill';
    const ratios = runs.filter(({ the }) => the.isCapped === isCapped && the.baseline?.allRunning).map(ratioOf);
    if (ratios.length === 0) continue;
    console.log(`${title}: ${show(geometricMean(ratios))} of Karpenter's, as the geometric mean of ${ratios.length}.`);
    figures[`${title}: worst`] = Math.max(...ratios);
    if (isWhole) figures[`${title}: geometric mean`] = geometricMean(ratios);
  }
  return figures;
}

import { withWorkloadPods } from '../../shared/model/kubernetes/workload-pods.ts';
import { viewOf } from '../../shared/view/reader.ts';
import { playInMemory, playLive } from '../busy/play.ts';
import { meanBoundOf, seededScript, standardScript } from '../busy/script.ts';
import { type BenchOptions, type Figures, printTable, show } from '../suite.ts';

/** Karpenter v1.13.0 on the standard script. docs/performance.md has the method. */
const KARPENTER = { bill: 15.52, evictions: 629, nodesBought: 89, wait: { mean: 0.83, p99: 9.5 } };

/** `--lookalike` plays those seeds in place of the standard script. A live run takes half an hour. */
export async function run({ live, lookalike }: BenchOptions): Promise<Figures> {
  const figures: Record<string, number> = {};
  const rows: string[][] = [];
  for (const script of lookalike?.map((seed) => seededScript(Number(seed))) ?? [standardScript()]) {
    const { bill, evictions, nodesBought, wait } = await (live ? playLive : playInMemory)(script);
    const bound = meanBoundOf(script);
    const pods = withWorkloadPods(viewOf(script.start, 0)).pods.length;
    rows.push([
      script.name,
      show(bill, 2),
      show(bill / bound),
      String(evictions),
      String(nodesBought),
      show(wait.mean, 2),
      show(wait.p99, 1),
    ]);
    Object.assign(
      figures,
      lookalike
        ? {
            [`busy seeds: bill ÷ bound #${rows.length}`]: bill / bound,
            [`busy seeds: evictions for each pod #${rows.length}`]: evictions / pods,
          }
        : {
            'busy: bill ÷ Karpenter': bill / KARPENTER.bill,
            'busy: evictions': evictions,
            'busy: nodes bought': nodesBought,
            'busy: mean wait ÷ Karpenter': wait.mean / KARPENTER.wait.mean,
            'busy: 99th percentile wait ÷ Karpenter': wait.p99 / KARPENTER.wait.p99,
          },
    );
  }
  const header = ['Script', 'Bill', '÷ bound', 'Evictions', 'Nodes bought', 'Mean wait', '99th percentile'];
  printTable(`A busy cluster, ${live ? 'on a real control plane' : 'in memory'}`, header, rows);
  return figures;
}

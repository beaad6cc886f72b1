import { type Command, InvalidArgumentError } from 'commander';
import { REASONS } from '../../events/report.ts';
import { decisionsIn } from '../../shared/history/decisions.ts';
import type { HistoryRecord } from '../../shared/history/formats.ts';
import { didYouMean } from '../../shared/model/input-error.ts';
import { toTimestamp } from '../../shared/model/time.ts';
import { type ArchiveOptions, openArchive, withArchiveOptions } from '../archive.ts';
import { clockOf, complain, counted, type Host, painter, printable, progress, table } from '../host.ts';
import { outputOption, printData, withExamples } from '../options.ts';
import { type SpanOptions, spanOf, withSpanOptions } from '../span.ts';
import { warnOfDamage } from './damage.ts';
import { type HistorySearch, matcherOf } from './decide/search.ts';

interface Options extends ArchiveOptions, SpanOptions, Omit<HistorySearch, 'reasons'> {
  readonly cluster?: string;
  readonly reason?: readonly string[];
  readonly limit: number;
  readonly output: 'table' | 'json' | 'yaml';
}

const MOST_RECORDS = 100_000;

function parseLimit(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MOST_RECORDS) return Number(text);
  throw new InvalidArgumentError(`Write a whole number from 1 to ${MOST_RECORDS}. For more, use Athena.`);
}

function parseReason(text: string, earlier: readonly string[] = []): string[] {
  if (Object.hasOwn(REASONS, text)) return [...earlier, text];
  throw new InvalidArgumentError(
    didYouMean(text, Object.keys(REASONS)).trim() || 'docs/monitoring.md lists the reasons.',
  );
}

export function define(command: Command, host: Host): void {
  withSpanOptions(withArchiveOptions(command), '24h')
    .option('--cluster <name>', 'only this cluster')
    .option('--pool <name>', 'only this NodePool')
    .option('--node <name>', 'only this Node, NodeClaim or instance id')
    .option('-n, --namespace <name>', "only what touched this namespace's pods")
    .option('--workload <name>', 'only what touched the pods of this Deployment, StatefulSet or Job')
    .option('--pod <name>', 'only what touched this pod')
    .option('--reason <name>', 'only this reason, such as Terminated; may be repeated', parseReason)
    .option('--limit <count>', 'at most this many, the latest', parseLimit, 1000)
    .addOption(outputOption())
    .action((options: Options) => run(host, options));
  withExamples(command, [
    ['What happened last night?', 'joiner history --cluster production --since 14h --until 6h'],
    ["One node's life", 'joiner history --node ip-10-0-1-17.ec2.internal --since 30d'],
    ["Who moved this workload's pods?", 'joiner history --workload shop/web --reason Evicted --since 7d'],
  ]);
}

/** No plurals, since "jobs" is a likelier name for a namespace. */
const KIND_WORD = /^(deploy|deployment|statefulset|sts|job|daemonset|ds|pod|po)(\.\w+)?$/i;

/** Takes `name`, `namespace/name`, and kubectl's `kind/name`. */
function searchOf({ reason: reasons, ...options }: Options): HistorySearch {
  const [workload, pod] = [options.workload, options.pod].map((typed) => typed?.split('/').reverse());
  const prefix = workload?.[1] ?? pod?.[1];
  const namespace = prefix === undefined || KIND_WORD.test(prefix) ? options.namespace : prefix;
  return { ...options, reasons, namespace, workload: workload?.[0], pod: pod?.[0] };
}

/** Some messages say only "it". */
function objectOf(regarding: HistoryRecord['regarding']): string {
  const object = regarding.find(({ kind }) => kind === 'Node') ?? regarding[0];
  return object ? `${object.kind.toLowerCase()}/${object.name}` : '-';
}

async function run(host: Host, options: Options): Promise<void> {
  const { cluster, limit, output } = options;
  const span = spanOf(options, clockOf(host).now());
  const matches = matcherOf(searchOf(options));
  const found: HistoryRecord[] = [];
  let searched = 0;
  for await (const record of decisionsIn(await openArchive(host, options), { ...span, cluster }, warnOfDamage(host))) {
    if (searched++ % 1000 === 0) progress(host, `Reading ${record.time.slice(0, 10)}...`);
    if (matches(record) && found.push(record) > limit) break;
  }
  progress(host, '');
  const records = found.slice(0, limit).reverse();

  if (output !== 'table') printData(host, output, { records });
  else if (records.length > 0) {
    const paint = painter(host);
    const rows = records.map(({ time, cluster, severity, reason, regarding, message }) => [
      toTimestamp(Date.parse(time)),
      printable(cluster),
      severity === 'Warning' ? paint('yellow', printable(reason)) : printable(reason),
      printable(objectOf(regarding)),
      printable(message).replaceAll('\n', ' '),
    ]);
    host.stdout.write(`${table(['TIME', 'CLUSTER', 'REASON', 'OBJECT', 'MESSAGE'], rows, paint).join('\n')}\n`);
  }
  if (found.length > limit)
    complain(host, 'Warning', `These are the latest ${limit}. Narrow the search, or raise --limit.`);
  if (found.length > 0) return;
  const none =
    searched > 0
      ? `None of the ${counted(searched, 'decision')} matches`
      : `No decision${cluster ? ` of cluster ${cluster}` : ''} is on record`;
  complain(host, 'Warning', `${none} from ${toTimestamp(span.since)} to ${toTimestamp(span.until)}.`);
}

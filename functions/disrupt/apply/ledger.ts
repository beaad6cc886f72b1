import { packHour } from '../../../shared/history/decisions.ts';
import { FILE_SUFFIX, readLines, writeLines } from '../../../shared/history/files.ts';
import { type LedgerAmount, toMillionths, totalIn } from '../../../shared/history/formats.ts';
import { enterHour } from '../../../shared/history/ledger.ts';
import type { EpochMs } from '../../../shared/model/time.ts';
import { hasTimeLeft, type Pass } from '../../../shared/runtime/loop.ts';
import type { Ports } from '../../../shared/runtime/ports.ts';
import type { Disruption } from '../decide/decide.ts';
import { accrue, isOver, isWorthStoring, openLedger } from '../decide/ledger/accrue.ts';
import { closeHour } from '../decide/ledger/close.ts';
import { type LedgerReading, ledgerReadingOf } from '../decide/ledger/reading.ts';

/** After an outage, the hours that it left are entered over several passes. */
const HOURS_A_PASS = 12;

async function bringUpToDate(ports: Ports, pass: Pass, reading: LedgerReading): Promise<void> {
  const { archive, meter } = ports;
  const cluster = pass.cluster.name;
  const onDamage = (key: string) =>
    pass.logger.warn('A file of the ledger cannot be read, and is begun again.', { key });
  // Never in the table, which may be emptied.
  const [files, key] = [archive ?? ports.bucket, `ledger/open/v1/${cluster}${FILE_SUFFIX}`];
  const [before] = await readLines(files, key, openLedger, onDamage);
  if (before && (reading.at <= before.at || !isWorthStoring(before, reading))) return;

  const ledger = accrue(before, reading);
  const closed: LedgerAmount[][] = [];
  try {
    for (const hour of ledger.hours.slice(0, HOURS_A_PASS)) {
      if (!isOver(hour, reading.at) || !hasTimeLeft(pass)) break;
      const amounts = closeHour(hour, archive ? await packHour(archive, cluster, hour.start) : []);
      if (archive) await enterHour(archive, { cluster, start: hour.start, amounts }, onDamage);
      closed.push(amounts);
    }
  } catch (error) {
    pass.logger.warn('An hour could not be entered in the ledger, and is left for the next pass.', { error });
  }
  if (pass.clock.now() >= pass.deadline) return;
  await writeLines(files, key, [{ ...ledger, hours: ledger.hours.slice(closed.length) }]);
  for (const amounts of closed) {
    meter.measure(cluster, 'Cost', toMillionths(totalIn(amounts, 'cost')));
    meter.measure(cluster, 'Saved', toMillionths(totalIn(amounts, 'saved')));
  }
}

/** Disrupt keeps the ledger, since it looks whenever a node or a pod comes or goes, and knows why each node stays. */
export async function keepLedger(
  ports: Ports,
  pass: Pass,
  { inventory, kept }: Disruption,
  readAt: EpochMs,
): Promise<void> {
  try {
    if (hasTimeLeft(pass)) await bringUpToDate(ports, pass, ledgerReadingOf(inventory, kept, readAt));
  } catch (error) {
    pass.logger.warn('The ledger could not be brought up to date. The next pass makes up for it.', { error });
  }
}

import { FUNCTION_NAMES } from '../../shared/deployment/functions.ts';
import type { Usage } from './usage.ts';

const HOURS_A_MONTH = 730;
const DAYS_A_MONTH = HOURS_A_MONTH / 24;
const GB = 2 ** 30;
/** With no maximum concurrency set, Lambda keeps two long polls of 20 seconds open on a quiet queue. Each is billed. */
const IDLE_POLLS_A_MONTH = (2 * HOURS_A_MONTH * 3600) / 20;
/** A one-day expiry is rounded up to the next midnight. */
const SNAPSHOT_DAYS = 2;
const HISTORY_DAYS = 90;
const LEDGER_DAYS = 400;

/** Dollars, in us-east-1, with no free tier. */
const PRICES = {
  lambdaGbSecond: 0.0000133334,
  lambdaRequest: 0.2 / 1e6,
  sqsRequest: 0.4 / 1e6,
  tableReadUnit: 0.125 / 1e6,
  tableWriteUnit: 0.625 / 1e6,
  bucketRead: 0.0004 / 1000,
  bucketWrite: 0.005 / 1000,
  bucketGbMonth: 0.023,
  event: 1 / 1e6,
  logGb: 0.5,
  logGbMonth: 0.03,
  metricMonth: 0.3,
  alarmMetricMonth: 0.1,
  dashboardMonth: 3,
  regionalTransferGb: 0.01,
  natHour: 0.045,
  natGb: 0.045,
};

/** What the stack's template holds that is billed by the month. */
export interface Fixtures {
  readonly alarmMetrics: number;
  readonly dashboards: number;
}

export type Bill = Readonly<Record<string, number>>;

export const totalOf = (bill: Bill): number => Object.values(bill).reduce((total, dollars) => total + dollars, 0);

/** A month of such days. */
export function usageBill(day: Usage): Bill {
  const storedBytes = day.bucketBytes * SNAPSHOT_DAYS + day.historyBytes * HISTORY_DAYS + day.ledgerBytes * LEDGER_DAYS;
  const daily = {
    relay: day.relayGbSeconds * PRICES.lambdaGbSecond,
    'other functions':
      (day.waitingGbSeconds + day.computingGbSeconds) * PRICES.lambdaGbSecond + day.invocations * PRICES.lambdaRequest,
    // Each message is sent, and each batch is received and deleted.
    messages: (day.messages + 2 * day.invocations) * PRICES.sqsRequest,
    table: day.tableReadUnits * PRICES.tableReadUnit + day.tableWriteUnits * PRICES.tableWriteUnit,
    bucket:
      day.bucketReads * PRICES.bucketRead +
      day.bucketWrites * PRICES.bucketWrite +
      ((storedBytes / GB) * PRICES.bucketGbMonth) / DAYS_A_MONTH,
    events: day.events * PRICES.event,
    logs: (day.logBytes / GB) * (PRICES.logGb + PRICES.logGbMonth),
    metrics: (day.metricHours / HOURS_A_MONTH) * PRICES.metricMonth,
    transfer: (day.networkBytes / GB) * PRICES.regionalTransferGb,
  };
  return Object.fromEntries(Object.entries(daily).map(([item, dollars]) => [item, dollars * DAYS_A_MONTH]));
}

/** What a deployment costs however many clusters it serves. */
export const fixedBill = ({ alarmMetrics, dashboards }: Fixtures): Bill => ({
  'idle polls': FUNCTION_NAMES.length * IDLE_POLLS_A_MONTH * PRICES.sqsRequest,
  alarms: alarmMetrics * PRICES.alarmMetricMonth,
  dashboard: dashboards * PRICES.dashboardMonth,
});

/** Functions in a VPC reach AWS through NAT. A VPC with private nodes usually has a gateway already. */
export const natTrafficOf = (day: Usage): number => (day.networkBytes / GB) * DAYS_A_MONTH * PRICES.natGb;

export const NAT_GATEWAY_A_MONTH: number = HOURS_A_MONTH * PRICES.natHour;

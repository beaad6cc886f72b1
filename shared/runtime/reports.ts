import type { Logger } from '@aws-lambda-powertools/logger';
import pMap from 'p-map';
import { z } from 'zod';
import type { Outgoing } from '../../events/outgoing.ts';
import { REASONS, type Report } from '../../events/report.ts';
import { recordEvent } from '../cluster/events.ts';
import type { Servers } from '../cluster/servers.ts';
import { keepDecisions } from '../history/decisions.ts';
import type { Kube } from '../kube/kube.ts';
import { digest } from '../model/digest.ts';
import { MINUTE_MS } from '../model/time.ts';
import { createStore, recordType } from '../state/store.ts';
import type { Ports } from './ports.ts';

/** Inside the hour for which the API server keeps an Event, so that a lasting finding stays visible. */
const REPEAT_AFTER_MINUTES = 30;
/** One pass says no more than this, but to the history. What is left over is not marked as said, so a later pass says it. */
const MAX_REPORTS = 500;
const MAX_KUBERNETES_EVENTS = 100;
const MAX_REGARDING = 100;
const MAX_REMEMBERED = 2000;

/** For each report's digest, the minute (since the epoch) from which it may be said again. */
export const SAID = recordType('said', z.record(z.string(), z.number()));

export interface Audience {
  readonly cluster: string;
  readonly logger: Logger;
  readonly observing: boolean;
  /** Absent when the cluster must not, or cannot, be written to. */
  readonly servers?: Servers<Kube>;
}

/** The key starts with a letter, since an object would put keys that look like numbers first. */
const keyOf = ({ reason, message, regarding }: Report): string => `r${digest([reason, message, regarding]).slice(-10)}`;

async function withoutRepeats(ports: Ports, cluster: string, reports: readonly Report[]): Promise<Report[]> {
  const store = createStore(ports, cluster);
  const minute = Math.floor(ports.clock.now() / MINUTE_MS);
  const stored = Object.entries((await store.get(SAID, ports.functionName)) ?? {});
  const said = new Map(stored.filter(([, until]) => until > minute));
  const fresh = new Map(reports.map((report) => [keyOf(report), report] as const).filter(([key]) => !said.has(key)));
  for (const key of [...fresh.keys()].slice(0, MAX_REPORTS)) said.set(key, minute + REPEAT_AFTER_MINUTES);
  if (fresh.size > 0) {
    const remembered = Object.fromEntries([...said].slice(-MAX_REMEMBERED));
    await store.put(SAID, ports.functionName, remembered, (minute + REPEAT_AFTER_MINUTES) * MINUTE_MS);
  }
  return [...fresh.values()];
}

const eventOf = (
  ports: Ports,
  { cluster, observing }: Audience,
  time: string,
  { concerns: _, ...report }: Report,
): Outgoing => ({
  version: 1,
  time,
  deployment: ports.deployment,
  cluster,
  function: ports.functionName,
  observing,
  severity: REASONS[report.reason].severity,
  ...report,
  regarding: report.regarding.slice(0, MAX_REGARDING),
});

/** Every report's first object gets its Event before any report's second does. */
async function recordEvents(ports: Ports, servers: Servers<Kube>, events: readonly Outgoing[]): Promise<void> {
  const wanted = events
    .flatMap((event) => event.regarding.map((about, rank) => ({ event, about, rank })))
    .sort((a, b) => a.rank - b.rank)
    .slice(0, MAX_KUBERNETES_EVENTS);
  await pMap(wanted, ({ about, event }) => recordEvent(servers, about, event, ports.newId(12)), { concurrency: 4 });
}

function count(ports: Ports, cluster: string, reports: readonly Report[]): void {
  const metrics = reports.flatMap(({ reason }) => REASONS[reason].metric ?? []);
  for (const metric of new Set(metrics)) {
    ports.meter.measure(cluster, metric, metrics.filter((each) => each === metric).length);
  }
}

/** Says each report once: as a log line, an EventBridge event, Kubernetes Events and a line of the history. It never throws. */
export async function sendReports(ports: Ports, audience: Audience, reports: readonly Report[]): Promise<void> {
  if (reports.length === 0) return;
  const { cluster, logger, servers } = audience;
  const shrug = (what: string) => (error: unknown) => logger.warn(`Could not ${what}.`, { error });
  // Alarms need repeats counted too.
  count(ports, cluster, reports);

  const fresh = (await withoutRepeats(ports, cluster, reports).catch(shrug('check for repeated reports'))) ?? reports;
  const time = new Date(ports.clock.now()).toISOString();
  const events = fresh.slice(0, MAX_REPORTS).map((report) => eventOf(ports, audience, time, report));
  const records = fresh.map((report) => ({ ...eventOf(ports, audience, time, report), ...report.concerns }));

  for (const event of events) {
    const { severity, message, reason, regarding, facts, observing } = event;
    const fields = { reason, regarding: regarding.slice(0, 10), facts, ...(observing && { observing }) };
    logger[severity === 'Warning' ? 'warn' : 'info'](message, fields);
    ports.meter.reported?.(event);
  }
  await Promise.all([
    ports.archive &&
      records.length > 0 &&
      keepDecisions(ports.archive, records, ports.newId(8)).catch(shrug('keep the history')),
    ports.bus.publish(events).catch(shrug('publish events')),
    servers && recordEvents(ports, servers, events).catch(shrug('record Kubernetes Events')),
  ]);
}

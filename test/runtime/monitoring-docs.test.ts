import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { PrometheusMeter } from '../../cli/run/prometheus.ts';
import { outgoingOf } from '../../events/outgoing.ts';
import { REASONS } from '../../events/report.ts';
import { systemClock } from '../../shared/runtime/clock.ts';
import { METRIC_UNITS } from '../../shared/runtime/telemetry.ts';

const PATH = '../../docs/monitoring.md';
const page = readFileSync(new URL(PATH, import.meta.url), 'utf8');
const HEADER = '| Reason | Type | Meaning | Facts |\n|---|---|---|---|\n';

it('lists every reason (update with "npm test -- -u monitoring-docs")', async () => {
  const rows = Object.entries(REASONS).map(([reason, { severity, meaning, facts }]) => {
    const names = Object.keys(facts.shape ?? {}).map((name) => `\`${name}\``);
    return `| \`${reason}\` | ${severity} | ${meaning} | ${names.join(', ')} |\n`;
  });
  await expect(page.split(HEADER)[0] + HEADER + rows.join('')).toMatchFileSnapshot(PATH);
});

it('lists every metric', () => {
  const series = new PrometheusMeter(systemClock).registry.getMetricsAsArray().map(({ name }) => name);
  expect([...series, ...Object.keys(METRIC_UNITS)].filter((name) => !page.includes(`\`${name}`))).toEqual([]);
});

it('shows an event that its schema accepts', () => {
  const event = JSON.parse(/```json\n(.*?)```/s.exec(page)[1]);
  expect(outgoingOf(event.reason).safeParse(event).error).toBeUndefined();
});

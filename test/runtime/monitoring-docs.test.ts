import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { PrometheusMeter } from '../../cli/run/prometheus.ts';
import { outgoingOf } from '../../events/outgoing.ts';
import { REASONS } from '../../events/report.ts';
import { systemClock } from '../../shared/platform/clock.ts';
import { METRIC_UNITS } from '../../shared/platform/telemetry.ts';

const PATH = '../../docs/monitoring.md';
const page = readFileSync(new URL(PATH, import.meta.url), 'utf8');

it('lists every reason', () => {
  const rows = Object.entries(REASONS).map(([reason, { severity, meaning, facts }]) => {
    const names = Object.keys(facts.shape ?? {}).map((name) => `\`${name}\``);
    return `| \`${reason}\` | ${severity} | ${meaning} | ${names.join(', ')} |`;
  });
  const unpadded = (row: string) => row.replace(/ +/g, ' ');
  const listed = page.split('## Reasons')[1].match(/^\| `.*/gm);
  expect(listed.map(unpadded)).toEqual(rows.map(unpadded));
});

it('lists every metric', () => {
  const series = new PrometheusMeter(systemClock).registry.getMetricsAsArray().map(({ name }) => name);
  expect([...series, ...Object.keys(METRIC_UNITS)].filter((name) => !page.includes(`\`${name}`))).toEqual([]);
});

it('shows an event that its schema accepts', () => {
  const event = JSON.parse(/```json\n(.*?)```/s.exec(page)[1]);
  expect(outgoingOf(event.reason).safeParse(event).error).toBeUndefined();
});

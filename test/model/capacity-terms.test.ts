import { describe, expect, it } from 'vitest';
import { floorOf, nextCapacityChange, SLEEP_ORDER, sleepOf } from '../../shared/model/capacity/sleep.ts';
import { termsOf } from '../../shared/model/capacity/terms.ts';
import { DEFAULT_SETTINGS } from '../../shared/model/settings.ts';
import { toTimestamp } from '../../shared/model/time.ts';
import { readPool } from '../../shared/view/karpenter.ts';
import { nodePool } from '../builders/index.ts';

const poolWith = (annotations, options = {}) => readPool(nodePool('general', { annotations, ...options }));
const at = (time: string) => ({ now: Date.parse(time), settings: DEFAULT_SETTINGS });
const NIGHTS = {
  'joiner.sh/sleep': 'schedule: "0 19 * * mon-fri"\r\nuntil: "0 7 * * mon-fri"\r\ntimeZone: Europe/Berlin\r\n',
};

function wakesAt(annotations, time: string) {
  const sleep = sleepOf(poolWith(annotations), at(time));
  return sleep && toTimestamp(sleep.until);
}

describe('a sleep schedule', () => {
  it.each([
    ['2026-07-20T16:59:59.999Z', undefined],
    ['2026-07-20T17:00:00Z', '2026-07-21T04:50:00Z'],
    ['2026-07-21T04:50:00Z', undefined],
    ['2026-07-25T10:00:00Z', '2026-07-27T04:50:00Z'],
    // Summer time ends on this Sunday, and begins on that one.
    ['2026-10-24T10:00:00Z', '2026-10-26T05:50:00Z'],
    ['2026-03-29T01:30:00Z', '2026-03-30T04:50:00Z'],
  ])('at %s lasts until %s', (time, until) => {
    expect(wakesAt(NIGHTS, time)).toBe(until);
  });

  it('does not wake between periods that meet', () => {
    const text = '[{ schedule: "0 20 * * *", duration: 4h }, { schedule: "@daily", duration: 6h }]';
    expect(wakesAt({ 'joiner.sh/sleep': text }, '2026-07-20T23:55:00Z')).toBe('2026-07-21T05:50:00Z');
  });

  it('is broken into by a waking, for that night alone', () => {
    const woken = { ...NIGHTS, ...SLEEP_ORDER.write({ wake: { at: Date.parse('2026-07-20T20:00:00Z') } }) };
    expect(['2026-07-21T01:00:00Z', '2026-07-21T18:00:00Z'].map((time) => wakesAt(woken, time))).toEqual([
      undefined,
      '2026-07-22T04:50:00Z',
    ]);
  });
});

it('raises a floor ahead of its schedule, and says when to look again', () => {
  const pool = poolWith({ 'joiner.sh/min-nodes': '[1, { nodes: 6, schedule: "0 8 * * *", duration: 10h }]' });
  const times = ['07:49', '07:50', '17:59', '18:00'].map((time) => at(`2026-07-20T${time}:00Z`));
  expect(times.map((time) => floorOf(pool, time))).toEqual([1, 6, 6, 1]);
  expect([times[0], times[2]].map((time) => nextCapacityChange([pool], time))).toEqual([times[1].now, times[3].now]);
});

it.each([
  ['sleep', 'schedule: * 19 * * *', /not valid YAML.*quotes/],
  ['sleep', '{ schedule: "0 19 * * *" }', /one of until and duration/],
  ['sleep', '{ schedule: "0 19 * * sat-sun", duration: 1h }', /^schedule: .*runs backwards/],
  ['sleep', '{ schedule: "0 19 * * *", duration: 1h, timezone: UTC }', /"timezone"/],
  ['sleep', '{ schedule: "0 19 * * *", duration: 1h, timeZone: Berlin }', /^timeZone: .*IANA/],
  ['sleep', 'true', /\w/],
  ['min-nodes', 'three', /whole number/],
  ['min-nodes', '30000', /1000/],
  ['min-nodes', '', /\w/],
  ['standby', `{ nodes: 1, images: ["a'; reboot"] }`, /^images: /],
  ['min-on-demand', '30', /percentage/],
])('refuses joiner.sh/%s: %s', (name, text, problem) => {
  const { invalid, sleep, minNodes, standby } = termsOf(poolWith({ [`joiner.sh/${name}`]: text }));
  expect(invalid).toMatchObject([
    { field: `metadata.annotations["joiner.sh/${name}"]`, problem: expect.stringMatching(problem) },
  ]);
  expect([sleep, minNodes, standby]).toEqual([[], [], undefined]);
});

it('refuses a floor on a static pool', () => {
  expect(termsOf(poolWith({ 'joiner.sh/min-nodes': '3' }, { replicas: 1 })).invalid[0].problem).toMatch(/static/);
});
